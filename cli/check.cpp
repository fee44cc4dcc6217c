#include "viewer/check/check.h"

#include <memory>

#include "base/units.h"
#include "cli/viewing.h"
#include "collector/profile/output_file.h"
#include "viewer/check/suppressions.h"

namespace tracelens::cli {
namespace {

struct Arguments {
  std::string path;
  std::string max_leaked;
  std::string max_peak;
  int64_t max_allocations = -1;
  std::vector<std::string> suppression_files;
  ViewOptions view;
};

std::vector<viewer::Limit> limits_of(const Arguments& given) {
  std::vector<viewer::Limit> limits;
  if (!given.max_leaked.empty()) limits.push_back({viewer::kLeaked, parse_size(given.max_leaked, "--max-leaked")});
  if (!given.max_peak.empty()) limits.push_back({viewer::kPeak, parse_size(given.max_peak, "--max-peak")});
  if (given.max_allocations >= 0) limits.push_back({viewer::kCount, static_cast<uint64_t>(given.max_allocations)});
  if (limits.empty()) limits.push_back({viewer::kLeaked, 0});
  return limits;
}

int check(const Arguments& arguments) {
  const std::vector<viewer::Limit> limits = limits_of(arguments);
  std::vector<std::string> patterns;
  for (const std::string& path : arguments.suppression_files) {
    std::ranges::move(viewer::read_suppressions(path), std::back_inserter(patterns));
  }
  profile::Profile profile = load_profile(arguments.path);
  const viewer::Heap suppressed = viewer::suppress_leaks(profile, arguments.view.narrowing, patterns);
  const viewer::Query query(profile, arguments.view.narrowing);
  bool passed = false;
  write_file("-", [&](const Sink& sink) {
    passed = viewer::check(query, limits, suppressed, arguments.view.listing(), sink);
  });
  return passed ? 0 : 1;
}

Command describe() {
  const auto arguments = std::make_shared<Arguments>();
  Command command{"check",
                  "Exit 1 if any process is over a limit; with no limit, if any leaked",
                  "tracelens check tests.json\n"
                  "tracelens check tests.json --max-peak 200MB --max-allocations 50000\n"
                  "tracelens check tests.json --max-leaked 0 --suppress lsan.supp --program unit_tests",
                  {{"PROFILE", &arguments->path, "A profile or a snapshot", nullptr, true},
                   {"--max-leaked", &arguments->max_leaked, "The most that may be unfreed and unreachable", "SIZE"},
                   {"--max-peak", &arguments->max_peak, "The highest that the heap may go", "SIZE"},
                   {"--max-allocations", &arguments->max_allocations, "The most allocations", "N"},
                   {"--suppress", &arguments->suppression_files, "Leaks to ignore, as for LeakSanitizer", "FILE"}},
                  [arguments] { return check(*arguments); }};
  arguments->view.declare(command, {"--top", "--pid", "--program", "--full"});
  return command;
}

const Registration kRegistration(50, describe);

}  // namespace
}  // namespace tracelens::cli
