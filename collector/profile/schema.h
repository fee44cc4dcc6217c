// The name of every field in the file. Writing, reading and checking all follow from these tables.
#pragma once

#include <array>
#include <string_view>
#include <tuple>

#include "collector/profile/profile.h"

namespace tracelens::profile {

inline constexpr std::string_view kFormatName = "tracelens";
inline constexpr std::array<std::string_view, 5> kEndingNames{"running", "exited", "killed", "exec", "unknown"};

template <auto... members>
struct Field {
  std::string_view name;
  bool added_later = false;  // Files of this version may lack it.

  static auto& of(auto& record) { return (record.*....*members); }
};

// Stored as the distance back to the parent, which is mostly one digit.
using ParentField = Field<&Node::parent>;

template <class Site, class... Rest>
constexpr auto site_fields(Rest... rest) {
  return std::tuple{Field<&Site::key, &SiteKey::function>{"function"}, Field<&Site::key, &SiteKey::stack>{"stack"},
                    Field<&Site::key, &SiteKey::thread>{"thread"}, rest...};
}

// A list of a type with columns is stored as one object of arrays.
template <class Row>
inline constexpr std::tuple<> kColumns{};
// A type with fields is stored as an object.
template <class Record>
inline constexpr std::tuple<> kFields{};

// clang-format off
#define FIELD(Type, member) Field<&Type::member>{#member}  // NOLINT(bugprone-macro-parentheses)
#define LATER_FIELD(Type, member) Field<&Type::member>{#member, true}  // NOLINT(bugprone-macro-parentheses)

template <> inline constexpr auto kColumns<Frame> = std::tuple{
    FIELD(Frame, function), FIELD(Frame, module), FIELD(Frame, file), FIELD(Frame, line), FIELD(Frame, inlined_into),
    FIELD(Frame, origin), FIELD(Frame, managed), FIELD(Frame, inferred), LATER_FIELD(Frame, module_index),
    LATER_FIELD(Frame, offset)};
template <> inline constexpr auto kColumns<Node> = std::tuple{
    ParentField{"parent_distance"}, FIELD(Node, frame)};
template <> inline constexpr auto kColumns<Spread> = std::tuple{
    FIELD(Spread, site), FIELD(Spread, of), FIELD(Spread, bin), FIELD(Spread, lowest), FIELD(Spread, highest),
    FIELD(Spread, samples), FIELD(Spread, blocks), FIELD(Spread, bytes)};
template <> inline constexpr auto kColumns<Resizes> = std::tuple{
    FIELD(Resizes, site), FIELD(Resizes, count), FIELD(Resizes, chains), FIELD(Resizes, grown),
    FIELD(Resizes, grown_from_bytes), FIELD(Resizes, added_bytes), FIELD(Resizes, moved_bytes),
    FIELD(Resizes, largest_bytes)};
template <> inline constexpr auto kColumns<ThreadStacks> = std::tuple{
    FIELD(ThreadStacks, site), FIELD(ThreadStacks, count), FIELD(ThreadStacks, mapped_bytes),
    FIELD(ThreadStacks, resident_bytes)};
template <> inline constexpr auto kColumns<Leak> = std::tuple{
    FIELD(Leak, site), FIELD(Leak, blocks), FIELD(Leak, bytes)};
template <> inline constexpr auto kColumns<HeldLeak> = std::tuple{
    FIELD(HeldLeak, site), FIELD(HeldLeak, blocks), FIELD(HeldLeak, bytes), FIELD(HeldLeak, holders)};
template <> inline constexpr auto kColumns<Holder> = std::tuple{
    FIELD(Holder, parent), FIELD(Holder, kind), FIELD(Holder, name), FIELD(Holder, type), FIELD(Holder, bytes),
    FIELD(Holder, blocks), FIELD(Holder, frame), FIELD(Holder, stack), LATER_FIELD(Holder, native_bytes),
    LATER_FIELD(Holder, native_blocks), LATER_FIELD(Holder, module_index), LATER_FIELD(Holder, offsets)};
template <> inline constexpr auto kColumns<GcType> = std::tuple{
    FIELD(GcType, name), FIELD(GcType, objects), FIELD(GcType, bytes)};
template <> inline constexpr auto kColumns<CallSite> = site_fields<CallSite>(
    FIELD(CallSite, count), FIELD(CallSite, total_ns), FIELD(CallSite, longest_ns), FIELD(CallSite, bytes),
    FIELD(CallSite, errors));
template <> inline constexpr auto kColumns<MappingSite> = site_fields<MappingSite>(
    FIELD(MappingSite, count), FIELD(MappingSite, bytes), FIELD(MappingSite, anonymous_bytes),
    FIELD(MappingSite, file_bytes), FIELD(MappingSite, reserved_bytes));
template <> inline constexpr auto kColumns<BadFree> = site_fields<BadFree>(
    FIELD(BadFree, count), FIELD(BadFree, first_address));
template <> inline constexpr auto kColumns<OpenDescriptor> = site_fields<OpenDescriptor>(
    FIELD(OpenDescriptor, descriptor), FIELD(OpenDescriptor, target));
template <> inline constexpr auto kColumns<ManagedSite> = std::tuple{
    FIELD(ManagedSite, type), FIELD(ManagedSite, stack), FIELD(ManagedSite, samples), FIELD(ManagedSite, bytes)};
template <> inline constexpr auto kColumns<TimePoint> = std::tuple{
    FIELD(TimePoint, time_ns), FIELD(TimePoint, heap_bytes), FIELD(TimePoint, rss_bytes), FIELD(TimePoint, gc_bytes),
    FIELD(TimePoint, allocations)};
template <> inline constexpr auto kColumns<Mark> = std::tuple{
    FIELD(Mark, time_ns), FIELD(Mark, label), FIELD(Mark, heap_bytes)};

template <> inline constexpr auto kFields<HeapSites> = std::tuple{
    FIELD(HeapSites, function), FIELD(HeapSites, stack), FIELD(HeapSites, thread), FIELD(HeapSites, count),
    FIELD(HeapSites, bytes), FIELD(HeapSites, peak_bytes), FIELD(HeapSites, unfreed_blocks),
    FIELD(HeapSites, unfreed_bytes), FIELD(HeapSites, temporary)};
template <> inline constexpr auto kFields<Module> = std::tuple{
    FIELD(Module, path), FIELD(Module, build_id), FIELD(Module, origin), FIELD(Module, names), FIELD(Module, trouble),
    LATER_FIELD(Module, started_as)};
template <> inline constexpr auto kFields<Notice> = std::tuple{
    FIELD(Notice, code), FIELD(Notice, text)};
template <> inline constexpr auto kFields<Totals> = std::tuple{
    FIELD(Totals, allocations), FIELD(Totals, frees), FIELD(Totals, bytes), FIELD(Totals, peak_bytes),
    FIELD(Totals, unfreed_blocks), FIELD(Totals, unfreed_bytes), FIELD(Totals, temporary),
    FIELD(Totals, unmatched_frees)};
template <> inline constexpr auto kFields<Thread> = std::tuple{
    FIELD(Thread, tid), FIELD(Thread, name), FIELD(Thread, size_counts), FIELD(Thread, size_bytes)};
template <> inline constexpr auto kFields<HeapSample> = std::tuple{
    FIELD(HeapSample, time_ns), FIELD(HeapSample, heap_bytes), FIELD(HeapSample, sites), FIELD(HeapSample, bytes)};
template <> inline constexpr auto kFields<RssSplit> = std::tuple{
    FIELD(RssSplit, total_bytes), FIELD(RssSplit, live_heap_bytes), FIELD(RssSplit, retained_bytes),
    FIELD(RssSplit, anonymous_bytes), FIELD(RssSplit, file_bytes), FIELD(RssSplit, tracer_bytes),
    LATER_FIELD(RssSplit, scattered_bytes), LATER_FIELD(RssSplit, gc_heap_bytes), LATER_FIELD(RssSplit, jit_code_bytes),
    LATER_FIELD(RssSplit, loader_heap_bytes)};
template <> inline constexpr auto kFields<Process> = std::tuple{
    FIELD(Process, pid), FIELD(Process, parent_pid), FIELD(Process, parent), FIELD(Process, command),
    FIELD(Process, start_ns), FIELD(Process, end_ns), FIELD(Process, peak_ns), FIELD(Process, ending),
    FIELD(Process, status), FIELD(Process, untraced), FIELD(Process, totals), FIELD(Process, threads),
    FIELD(Process, heap_sites), FIELD(Process, leaks), FIELD(Process, leaks_unknown), FIELD(Process, call_sites),
    FIELD(Process, mapping_sites), FIELD(Process, bad_frees), FIELD(Process, open_descriptors),
    FIELD(Process, managed_sites), FIELD(Process, timeline), FIELD(Process, heap_samples), FIELD(Process, rss),
    LATER_FIELD(Process, marks), LATER_FIELD(Process, snapshots_ns),
    LATER_FIELD(Process, spreads), LATER_FIELD(Process, resizes), LATER_FIELD(Process, thread_stacks),
    LATER_FIELD(Process, leaks_unknown_code), LATER_FIELD(Process, held_leaks), LATER_FIELD(Process, cycle_leaks),
    LATER_FIELD(Process, maybe_leaked_bytes), LATER_FIELD(Process, vector_end_bytes),
    LATER_FIELD(Process, waited_ns),
    LATER_FIELD(Process, tells_direct_leaks), LATER_FIELD(Process, is_partly_recorded),
    LATER_FIELD(Process, suppressions), LATER_FIELD(Process, hidden_heaps), LATER_FIELD(Process, peak_rss_bytes),
    LATER_FIELD(Process, holders), LATER_FIELD(Process, holders_unknown), LATER_FIELD(Process, gc_types),
    LATER_FIELD(Process, gc_holders), LATER_FIELD(Process, gc_holders_unknown)};
template <> inline constexpr auto kFields<Profile> = std::tuple{
    FIELD(Profile, host), FIELD(Profile, start_unix_ms), FIELD(Profile, complete), FIELD(Profile, snapshot),
    FIELD(Profile, sample_bytes), FIELD(Profile, lost_events), LATER_FIELD(Profile, notices), FIELD(Profile, strings),
    LATER_FIELD(Profile, modules), FIELD(Profile, frames), FIELD(Profile, nodes), FIELD(Profile, processes)};

#undef FIELD
#undef LATER_FIELD
// clang-format on

template <class T>
concept TableRow = !std::is_same_v<decltype(kColumns<T>), const std::tuple<>>;
template <class T>
concept Record = !std::is_same_v<decltype(kFields<T>), const std::tuple<>>;

template <class Fields, class Visit>
void for_each_field(const Fields& fields, Visit visit) {
  std::apply([&](const auto&... field) { (visit(field), ...); }, fields);
}

}  // namespace tracelens::profile
