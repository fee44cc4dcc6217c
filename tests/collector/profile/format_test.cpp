#include <gmock/gmock.h>

#include <random>

#include "base/error.h"
#include "collector/profile/read.h"
#include "collector/profile/schema.h"
#include "collector/profile/write.h"

namespace tracelens::profile {
namespace {

using testing::HasSubstr;

std::string to_json(const Profile& profile) {
  std::string json;
  write_profile(profile, [&](std::string_view piece) { json += piece; });
  return json;
}

std::string refusal(std::string_view json) {
  try {
    parse_profile(json, "p.json");
  } catch (const UserError& error) {
    return error.what();
  }
  return "accepted";
}

Profile every_table() {
  const SiteKey key{StringId{1}, StackId{2}, 0};
  Profile profile{"host", -5, true, true, 7, 8, {{"paused", "careful"}}, {}, {"", "malloc", "main"}};
  profile.frames.push_back({StringId{2}, StringId{1}, StringId{1}, 21, FrameId::none, Origin::runtime, true, false});
  profile.frames.push_back({StringId{1}, StringId{2}, StringId{2}, 22, FrameId{1}, Origin::application, false, true});
  profile.nodes = {{}, {StackId{0}, FrameId{1}}, {StackId{1}, FrameId{2}}, {StackId{1}, FrameId{1}}};
  HeapSites heap_sites;
  heap_sites.push_back({key, 1, 2, 3, 4, 5, 6});
  profile.processes.resize(2);
  profile.processes[0].leaks_unknown_code = unscanned::kTimeout;
  profile.processes[1] = {.pid = INT64_MAX,
                          .parent_pid = INT64_MIN,
                          .parent = 0,
                          .command = {"a", ""},
                          .ending = Ending::killed,
                          .status = -9,
                          .totals = {1, 2, UINT64_MAX, 4, 5, 6, 7, 8},
                          .threads = {{3, "worker", {1, 2}, {3, 4}}},
                          .heap_sites = heap_sites,
                          .spreads = {{0, SpreadOf::age, 1, 2, 3, 4, 5, 6}},
                          .resizes = {{0, 1, 2, 3, 4, 5, 6, 7}},
                          .leaks = {{{0, 1, 2}}},
                          .held_leaks = {{0, 1, 1, {0}}},
                          .tells_direct_leaks = true,
                          .is_partly_recorded = true,
                          .suppressions = "leak:a\n",
                          .hidden_heaps = {{"linked", "a heap"}},
                          .call_sites = {{key, 1, 2, 3, 4, {{"ENOENT", 2}}}},
                          .mapping_sites = {{key, 1, 2, 3, 4, 5}},
                          .thread_stacks = {{{0, 1, 2, 3}, {std::nullopt, 4, 5, 6}}},
                          .bad_frees = {{key, 1, 2}},
                          .open_descriptors = {{key, 3, StringId{2}}},
                          .managed_sites = {{StringId{2}, StackId{3}, 1, 2}},
                          .timeline = {{1, 2, 3, 4, 5}},
                          .heap_samples = {{1, 2, {0}, {3}}},
                          .rss = RssSplit{15, 1, 2, 3, 4, 5},
                          .peak_rss_bytes = 16};
  return profile;
}

struct Anything {
  template <class T>
  operator T() const {
    return {};
  }
};

template <class T, class... Members>
constexpr size_t count_members() {
  if constexpr (requires { T{Members{}..., Anything{}}; }) {
    return count_members<T, Members..., Anything>();
  } else {
    return sizeof...(Members);
  }
}

template <class... T>
constexpr bool all_members_are_stored() {
  const auto stored = []<class U>(U* /*type*/) {
    const size_t key_parts = requires(U row) { row.key; }
    ? 2 : 0;
    return std::tuple_size_v<decltype(kFields<U>)> + std::tuple_size_v<decltype(kColumns<U>)> - key_parts;
  };
  return ((count_members<T>() == stored(static_cast<T*>(nullptr))) && ...);
}

static_assert(
    all_members_are_stored<Profile, Process, Frame, Node, HeapSites, Leak, HeldLeak, Notice, CallSite, MappingSite,
                           BadFree, OpenDescriptor, ManagedSite, Thread, TimePoint, HeapSample, RssSplit, Totals>(),
    "a member of profile.h is missing from schema.h");

TEST(Format, KeepsEveryField) {
  const std::string json = to_json(every_table());
  const Profile read = parse_profile(json, "p.json");
  EXPECT_EQ(to_json(read), json);
  EXPECT_EQ(read.processes[1].totals.bytes, UINT64_MAX);
  EXPECT_EQ(read.processes[1].parent_pid, INT64_MIN);
  EXPECT_EQ(read.nodes[3].parent, StackId{1});
  EXPECT_THAT(json, HasSubstr(R"("nodes":{"parent_distance":[0,1,1,2],"frame":[0,1,2,1]})"));
}

TEST(Format, TellsNoLeaksFromNoScan) {
  Profile profile = every_table();
  profile.processes[1].leaks.emplace();
  const Profile read = parse_profile(to_json(profile), "p.json");
  EXPECT_FALSE(read.processes[0].leaks);
  ASSERT_TRUE(read.processes[1].leaks);
  EXPECT_TRUE(read.processes[1].leaks->empty());
}

TEST(Format, WritesAnyBytesAsValidText) {
  Profile profile;
  profile.strings = {"", "a\xff\xc3", std::string("\"\\\n\x1b\0é", 7), std::string(1 << 20, 'x')};
  EXPECT_THAT(parse_profile(to_json(profile), "p.json").strings,
              testing::ElementsAre("", "a\ufffd\ufffd", profile.strings[2], profile.strings[3]));
}

TEST(Format, GivesCodesToAnOlderProfile) {
  Profile profile = every_table();
  profile.sample_bytes = 0;
  profile.processes[1].leaks.reset();
  profile.notices = {
      {notice::kCheckpoint, "this is a checkpoint: 1 process was still running when it was written"},
      {notice::kUntraced, "./static was not traced: it is statically linked"},
      {notice::kRefused, "process 7 was not traced: too many open files"},
      {notice::kPaused, "recording was paused or delayed, and what happened in that time is not counted"},
      {notice::kOther, "anything else"}};
  std::string json = to_json(profile);
  json.replace(json.find("\"notices\""), 9, "\"ignored\"");
  const Profile read = parse_profile(json, "p.json");
  EXPECT_EQ(read.notices, profile.notices);
  EXPECT_EQ(read.processes[1].leaks_unknown_code, unscanned::kKilled);
}

TEST(Format, KeepsNumbersOfEveryLengthAcrossBuffers) {
  std::mt19937_64 random(1);
  Profile profile = every_table();
  auto& timeline = profile.processes[0].timeline;
  timeline.resize(100'000);
  for (TimePoint& point : timeline) point.heap_bytes = random() >> (random() % 64);
  const Profile read = parse_profile(to_json(profile), "p.json");
  EXPECT_TRUE(
      std::ranges::equal(read.processes[0].timeline, timeline, {}, &TimePoint::heap_bytes, &TimePoint::heap_bytes));
}

TEST(Figures, KeepNarrowAndWideNumbersInAnyMix) {
  std::mt19937_64 random(2);
  Figures figures;
  std::vector<uint64_t> plain;
  for (const uint64_t least : {0, 65'000, 70'000}) {
    for (int row = 0; row < 3000; ++row)
      figures.push_back(plain.emplace_back(least + (random() >> (1 + random() % 63))));
  }
  ASSERT_EQ(figures.size(), plain.size());
  for (size_t row = 0; row < plain.size(); ++row) ASSERT_EQ(figures[row], plain[row]);
}

TEST(Format, CallsEveryPrefixCutOff) {
  const std::string json = to_json(every_table());
  for (size_t size = 1; size + 1 < json.size(); ++size)
    ASSERT_THAT(refusal(json.substr(0, size)), HasSubstr("cut off"));
}

TEST(Format, ChecksEveryIndex) {
  const auto damage = [](const char* place, auto change) {
    Profile profile = every_table();
    change(profile, profile.processes[1]);
    EXPECT_THAT(refusal(to_json(profile)), testing::AllOf(HasSubstr("damaged"), HasSubstr(place)));
  };
  damage(".strings", [](Profile& all, Process&) { all.strings.clear(); });
  damage(".frames.file[1]", [](Profile& all, Process&) { all.frames[1].file = StringId{3}; });
  damage(".frames.inlined_into[1]", [](Profile& all, Process&) { all.frames[1].inlined_into = FrameId{1}; });
  damage(".frames.origin[1]", [](Profile& all, Process&) { all.frames[1].origin = Origin{3}; });
  damage(".nodes.frame[1]", [](Profile& all, Process&) { all.nodes[1].frame = FrameId{3}; });
  damage(".nodes.parent_distance[2]", [](Profile& all, Process&) { all.nodes[2].parent = StackId{2}; });
  damage(".nodes.parent_distance[2]", [](Profile& all, Process&) { all.nodes[2].parent = StackId{3}; });
  damage("[1].parent", [](Profile&, Process& one) { one.parent = 1; });
  damage(".heap_sites.stack[0]", [](Profile&, Process& one) { one.heap_sites.stack[0] = StackId{4}; });
  damage(".heap_sites.function[0]", [](Profile&, Process& one) { one.heap_sites.function[0] = StringId{3}; });
  damage(".heap_sites.thread[0]", [](Profile&, Process& one) { one.heap_sites.thread[0] = 1; });
  damage(".heap_sites.bytes is not as long", [](Profile&, Process& one) { one.heap_sites.bytes = {}; });
  damage(".call_sites.thread[0]", [](Profile&, Process& one) { one.call_sites[0].key.thread = 1; });
  damage(".mapping_sites.function", [](Profile&, Process& one) { one.mapping_sites[0].key.function = StringId{3}; });
  damage(".bad_frees.thread", [](Profile&, Process& one) { one.bad_frees[0].key.thread = 1; });
  damage(".open_descriptors.target", [](Profile&, Process& one) { one.open_descriptors[0].target = StringId{3}; });
  damage(".managed_sites.stack", [](Profile&, Process& one) { one.managed_sites[0].stack = StackId{4}; });
  damage(".leaks.site", [](Profile&, Process& one) { one.leaks->at(0).site = 1; });
  damage(".spreads", [](Profile&, Process& one) { one.spreads[0].site = 1; });
  damage(".resizes", [](Profile&, Process& one) { one.resizes[0].site = 1; });
  damage(".thread_stacks", [](Profile&, Process& one) { one.thread_stacks->front().site = 1; });
  damage(".heap_samples", [](Profile&, Process& one) { one.heap_samples[0].sites[0] = 1; });
  damage(".heap_samples", [](Profile&, Process& one) { one.heap_samples[0].bytes.clear(); });
  damage(".size_counts", [](Profile&, Process& one) { one.threads[0].size_bytes.clear(); });
}

TEST(Format, NamesThePlaceOfAWrongValue) {
  const auto edited = [](std::string_view from, std::string_view to) {
    std::string json = to_json(every_table());
    return refusal(json.replace(json.find(from), from.size(), to));
  };
  EXPECT_THAT(edited("[0,21,22]", "[0,21]"), HasSubstr(".frames.line is not as long"));
  EXPECT_THAT(edited("[0,21,22]", "[0,21,22,23]"), HasSubstr(".frames.line is not as long"));
  for (const char* value : {"-1", "1.5", "4294967296", "\"21\"", "null", "[]", "{}"}) {
    EXPECT_THAT(edited(",21,", std::string(",").append(value).append(",")),
                HasSubstr(".frames.line[1] has an impossible"));
  }
  EXPECT_THAT(edited("\"line\"", "\"lines\""), HasSubstr(".frames lacks \"line\""));
  EXPECT_THAT(edited("\"totals\"", "\"sums\""), HasSubstr(".processes[0] lacks \"totals\""));
  EXPECT_THAT(edited("\"killed\"", "\"eaten\""), HasSubstr(".processes[1].ending"));
  EXPECT_THAT(edited("\"host\":", "\"host\"="), HasSubstr("invalid JSON at byte"));
  EXPECT_EQ(edited(",21,", ",2.1e1,"), "accepted");
  EXPECT_EQ(edited("\"host\"", R"("later":[{"version":9}],"host")"), "accepted");
}

TEST(Format, SeesTheVersionOfAFileThatItCannotRead) {
  EXPECT_THAT(refusal(R"({"frames":[1],"format":"tracelens","version":2})"), HasSubstr("version 2"));
  EXPECT_THAT(refusal(R"({"frames":[1],"version":2})"), HasSubstr("not a tracelens profile"));
}

TEST(Format, SurvivesDeepNesting) {
  EXPECT_THAT(refusal(std::string(1 << 20, '[') + std::string(1 << 20, ']')), HasSubstr("not a tracelens profile"));
}

}  // namespace
}  // namespace tracelens::profile
