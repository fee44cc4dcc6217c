#include "collector/track/mapping_tracker.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <random>
#include <span>

namespace tracelens::track {
namespace {

using protocol::Function;

constexpr uint64_t kPage = 4096;

CallEvent call_at(uint64_t ticks, Function function, uint32_t stack, uint64_t page, uint64_t pages,
                  uint64_t protection = PROT_READ) {
  CallEvent call{{function, profile::StackId{stack}, 0}};
  call.record = {.duration_ticks = 5,
                 .result = page * kPage,
                 .arguments = {page * kPage, pages * kPage, protection, MAP_ANONYMOUS},
                 .began_ticks = ticks};
  return call;
}

// Usable and reserved pages by stack.
using Figures = std::map<uint32_t, std::pair<uint64_t, uint64_t>>;

Figures figures_of(const MappingTracker& tracker) {
  profile::Process process;
  tracker.describe(process);
  Figures figures;
  for (const profile::MappingSite& site : process.mapping_sites) {
    if (site.anonymous_bytes + site.reserved_bytes == 0) continue;
    figures[profile::index(site.key.stack)] = {site.anonymous_bytes / kPage, site.reserved_bytes / kPage};
  }
  return figures;
}

TEST(MappingTracker, AgreeWithAPageTable) {
  struct Page {
    uint32_t stack = 0;
    bool is_usable = false;
  };
  std::mt19937 random(1);
  std::array<Page, 80> table{};
  MappingTracker tracker(kPage);
  for (uint64_t ticks = 0; ticks < 100'000; ticks += 10) {
    const Function function = std::array{Function::mmap, Function::munmap, Function::mprotect}[random() % 3];
    const uint32_t stack = 1 + random() % 5, first = random() % 60, count = random() % 20, protection = random() % 2;
    tracker.add(call_at(ticks, function, stack, first, count, protection));
    for (Page& page : std::span(table).subspan(first, count)) {
      page = {function == Function::mmap ? stack : function == Function::munmap ? 0 : page.stack, protection != 0};
    }
    Figures expected;
    for (const Page& page : table) {
      if (page.stack != 0) ++(page.is_usable ? expected[page.stack].first : expected[page.stack].second);
    }
    ASSERT_EQ(figures_of(tracker), expected) << ticks;
  }
}

TEST(MappingTracker, ALateUnmapSparesWhatWasMappedSinceItBegan) {
  MappingTracker tracker(kPage);
  tracker.add(call_at(0, Function::mmap, 1, 10, 4));
  tracker.add(call_at(22, Function::mmap, 2, 12, 2));
  tracker.add(call_at(20, Function::munmap, 1, 10, 4));
  EXPECT_EQ(figures_of(tracker), (Figures{{2, {2, 0}}}));
}

TEST(MappingTracker, CommittingPageByPageLeavesTwoPieces) {
  MappingTracker tracker(kPage);
  tracker.add(call_at(0, Function::mmap, 1, 0, 1000, PROT_NONE));
  for (uint64_t page = 0; page < 500; ++page) tracker.add(call_at(10, Function::mprotect, 2, page, 1));
  EXPECT_EQ(tracker.pieces().size(), 2);
}

}  // namespace
}  // namespace tracelens::track
