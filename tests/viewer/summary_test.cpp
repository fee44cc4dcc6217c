#include "viewer/report/summary.h"

#include <gmock/gmock.h>

namespace tracelens::viewer {
namespace {

using profile::Ending;
using profile::Process;
using testing::HasSubstr;
using testing::Not;

Process finished() { return {.command = {"./app"}, .ending = Ending::exited, .totals = {12, 10, 4096, 2048, 2, 96}}; }

TEST(Summary, TellsLeakedFromUnfreed) {
  profile::Profile profile{.complete = true, .processes = {finished()}};
  EXPECT_THAT(run_summary(profile), Not(HasSubstr("leak")));
  profile.processes[0].leaks = {{{7, 1, 32}}};
  EXPECT_EQ(run_summary(profile),
            "tracelens: 12 allocations (4.00 KiB), peak 2.00 KiB\n"
            "tracelens: 96 B unfreed in 2 blocks, 32 B leaked in 1 block\n");
}

TEST(Summary, GivesNoFiguresForAProgramThatWasNotTraced) {
  const Process process{.command = {"/bin/\x1b[2Jstatic"}, .untraced = "it is linked statically"};
  EXPECT_EQ(run_summary({.complete = true, .processes = {process}}),
            "tracelens: \\x1b[2Jstatic was not traced: it is linked statically\n");
}

TEST(Summary, StaysShortForThousandsOfProcesses) {
  profile::Profile profile{.sample_bytes = 4096, .processes = std::vector(2000, finished())};
  for (int i = 0; i < 2000; ++i) {
    profile.processes.push_back({.command = {std::to_string(i)}, .ending = Ending::exited, .untraced = "static"});
    profile.notices.push_back({"other", std::to_string(i)});
  }
  const std::string text = run_summary(profile);
  EXPECT_THAT(text, HasSubstr("24,000 allocations (7.81 MiB) in 2,000 processes, highest peak 2.00 KiB"));
  EXPECT_THAT(text, HasSubstr("these are estimates"));
  EXPECT_THAT(text, HasSubstr("incomplete"));
  EXPECT_LE(std::ranges::count(text, '\n'), 16);
}

}  // namespace
}  // namespace tracelens::viewer
