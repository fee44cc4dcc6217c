#include "viewer/query/query.h"

#include <gtest/gtest.h>

#include <random>

namespace tracelens::viewer {
namespace {

using profile::FrameId;
using profile::StringId;

// Few names and lines, so that many stacks read the same, some through inlining.
Profile random_profile(uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](size_t limit) { return static_cast<uint32_t>(random() % limit); };
  Profile profile{.strings = {"", "f", "g", "f"}};
  while (profile.frames.size() < 12) {
    const FrameId outer{below(2) * below(profile.frames.size())};
    profile.frames.push_back({.function = StringId{1 + below(3)}, .line = below(2), .inlined_into = outer});
  }
  while (profile.nodes.size() < 60) profile.nodes.push_back({StackId{below(profile.nodes.size())}, FrameId{below(12)}});
  profile.processes.resize(3, {.threads = {{}, {}}});
  for (Process& process : profile.processes) {
    process.leaks.emplace();
    for (uint32_t i = 0; i < 80; ++i) {
      process.heap_sites.push_back({{StringId{1 + below(3)}, StackId{below(60)}, below(2)}, 1, below(99), below(99)});
      if (below(4) == 0) process.leaks->push_back({i, 1, below(99)});
    }
  }
  return profile;
}

std::string spell(const Profile& profile, StringId function, StackId stack) {
  std::string text = profile[function];
  for (const FrameId id : frames_of(profile, stack))
    text += profile[profile[id].function] + std::to_string(profile[id].line);
  return text;
}

TEST(Query, MergesAsAMapOfSpelledStacksDoes) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    const Profile profile = random_profile(seed);
    std::map<std::string, Heap> expected;
    for (const Process& process : profile.processes) {
      const auto entry = [&](const profile::HeapSite& row) -> Heap& {
        return expected[spell(profile, row.key.function, row.key.stack)];
      };
      for (size_t number = 0; number < process.heap_sites.size(); ++number) {
        const profile::HeapSite row = process.heap_sites[number];
        entry(row) += Heap{row.count, row.bytes, row.peak_bytes};
      }
      for (const auto& leak : *process.leaks) {
        entry(process.heap_sites[leak.site]) += Heap{.leaked_blocks = leak.blocks, .leaked_bytes = leak.bytes};
      }
    }
    const Query query(profile, {});
    const auto sites = query.heap_sites(query.processes());
    ASSERT_EQ(sites.size(), expected.size()) << seed;
    for (const HeapSite& site : sites)
      ASSERT_TRUE(expected.at(spell(profile, site.function, site.stack)) == site) << seed;
  }
}

}  // namespace
}  // namespace tracelens::viewer
