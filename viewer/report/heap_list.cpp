#include "viewer/report/heap_list.h"

#include <fmt/format.h>

#include "base/units.h"
#include "viewer/report/churn_notes.h"
#include "viewer/report/json_parts.h"

namespace tracelens::viewer {
namespace {

std::string describe_heap(const Heap& heap, const Measure& apart_from, bool tells_direct_leaks) {
  std::string text = fmt::format("{}, {} in all", format_count(heap.count, "allocation"), format_size(heap.bytes));
  if (apart_from != kPeak) add_size(text, heap.peak_bytes, "at the peak");
  if (apart_from.is_leak()) {
    text += fmt::format(", {} leaked", format_count(heap.leaked_blocks, "block"));
    if (tells_direct_leaks && heap.direct_blocks < heap.leaked_blocks) {
      text += heap.direct_blocks == 0 ? " indirectly" : fmt::format(" ({} directly)", format_count(heap.direct_blocks));
    }
  } else if (apart_from == kUnfreed) {
    text += fmt::format(", {} unfreed", format_count(heap.unfreed_blocks, "block"));
  } else {
    add_size(text, heap.unfreed_bytes, "unfreed");
  }
  if (!apart_from.is_leak()) add_size(text, heap.leaked_bytes, "leaked");
  if (heap.temporary > 0 && apart_from != kTemporary)
    text += fmt::format(", {} temporary", format_count(heap.temporary));
  return text;
}

void add_lost_structure(const HeapEntry& entry, std::vector<Note>& notes) {
  const LostStructure& lost = entry.lost;
  if (lost.held_blocks > 0) {
    notes.push_back(
        {"holds",
         fmt::format("{} in {} from other code: {} lost in all", format_size(lost.held_bytes),
                     format_count(lost.held_blocks, "more block"), format_size(lost.held_bytes + entry.leaked_bytes)),
         Style::bad});
  }
  if (lost.cycles > 0) {
    notes.push_back({"cycle", fmt::format("{} of blocks that point to each other, and that nothing else points to",
                                          format_count(lost.cycles, "lost cycle"))});
  }
}

void write_callers(JsonWriter& json, const Query& query, const HeapEntry& entry, const Measure& by) {
  constexpr size_t kMostCallersInJson = 10;
  const Profile& profile = query.profile();
  const std::string_view figure = std::ranges::find(kHeapFields, by.member, &HeapField::member)->name;
  Callers callers = callers_of(profile, query.leads(), entry.stacks, Parting::at_first_caller);
  std::erase_if(callers.branches, [](const CallerBranch& branch) { return branch.common_frames == 0; });
  callers.branches.resize(std::min(callers.branches.size(), kMostCallersInJson));
  json.key("callers").array(callers.branches, [&](const CallerBranch& branch) {
    const std::vector<FrameId> frames = frames_of(profile, branch.heaviest.stack);
    const FrameId caller = frames[query.leads().position(branch.heaviest.stack, frames) + 1];
    json.object([&] {
      write_members(json, place_json(profile, profile[caller]));
      json.field("stacks", branch.stacks);
      json.field(figure, std::min(branch.weight, entry.*by.member));
    });
  });
}

}  // namespace

HeapList list_heap(const Query& query, Query::Processes processes, const std::vector<HeapSite>& sites,
                   const Measure& by, size_t limit, Zeros zeros) {
  const bool of_groups = query.grouping() != Grouping::stack;
  std::map<uint64_t, LostStructure> structures;
  if (by.is_leak() && !sites.empty()) structures = lost_structures(query, processes, of_groups);
  const auto lost_with = [&](const HeapSite& site) {
    const auto found =
        structures.empty() || site.direct_blocks == 0 ? structures.end() : structures.find(query.identity(site));
    return found == structures.end() ? LostStructure{} : found->second;
  };
  const auto rank = [&](const HeapSite& site) {
    auto figures = site.rank(by);
    if (by == kLeaked) figures[1] += lost_with(site).held_bytes;
    return std::pair(by.is_in(site), figures);
  };

  HeapList list;
  for (const HeapSite& site : sites) {
    list.unlisted += by.is_in(site) ? 1 : 0;
    list.unlisted_amount += site.*by.member;
  }
  std::vector<uint64_t> listed;
  for (const HeapSite* site : top(sites, limit, rank)) {
    if (!by.is_in(*site) && zeros == Zeros::left_out) break;
    list.entries.push_back({*site, {}, 0, lost_with(*site)});
    list.unlisted -= by.is_in(*site) ? 1 : 0;
    list.unlisted_amount -= site->*by.member;
    listed.push_back(query.identity(*site));
  }
  std::vector<SiteDetails> details = query.details(processes, listed, by, Zeros::listed);
  for (size_t at = 0; at < details.size(); ++at) {
    HeapEntry& entry = list.entries[at];
    static_cast<SiteDetails&>(entry) = std::move(details[at]);
    entry.stack_count = entry.stacks.size();
    lead_with_heaviest(entry.stacks);
    entry.function = entry.stacks.front().function;
    entry.stack = entry.stacks.front().stack;
  }
  return list;
}

Headline heap_headline(HeapEntry& entry, const Measure& by, bool tells_direct_leaks) {
  Headline headline{.amount = {by.format(entry.*by.member), by.is_leak() ? Style::bad : Style::strong},
                    .details = describe_heap(entry, by, tells_direct_leaks),
                    .stacks = std::move(entry.stacks)};
  if (entry.stack_count > 1) headline.details += fmt::format("; {}", format_count(entry.stack_count, "stack"));
  add_lost_structure(entry, headline.notes);
  std::ranges::move(churn_notes(entry.churn, entry), std::back_inserter(headline.notes));
  return headline;
}

void write_group(JsonWriter& json, const Query& query, const HeapEntry& entry, const Measure& by, LeakDetail leaks,
                 SourceFiles* sources) {
  Frame lead = query.profile()[query.leads()[entry.stack]];
  if (sources != nullptr) {
    const SourceExcerpt excerpt = sources->around(lead, 0);
    excerpt.lines.empty() ? json.key("source").null() : json.field("source", excerpt.lines.front());
  }
  if (query.grouping() == Grouping::function) lead.line = 0;
  write_members(json, place_json(query.profile(), lead));
  json.field("stacks", entry.stack_count);
  write_members(json, heap_json(entry, leaks));
  if (by.is_leak() && leaks == LeakDetail::direct) {
    json.field("held_leaked_blocks", entry.lost.held_blocks);
    json.field("held_leaked_bytes", entry.lost.held_bytes);
    json.field("lost_cycles", entry.lost.cycles);
  }
  write_callers(json, query, entry, by);
  write_churn(json, entry.churn, entry);
}

}  // namespace tracelens::viewer
