#include "viewer/query/holders.h"

#include "collector/profile/holder_kinds.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

const std::optional<std::string>& why_unknown(const Process& process, HolderTable table) {
  return table == HolderTable::blocks ? process.holders_unknown : process.gc_holders_unknown;
}

class HolderMerger {
 public:
  explicit HolderMerger(HolderTable table) : table_(table) {}

  void add(const Profile& profile, const Process& process, Retained HolderStep::*side) {
    std::vector<size_t> step_of_row;
    for (const profile::Holder& row : table_ == HolderTable::blocks ? process.holders : process.gc_holders) {
      const size_t parent = row.parent ? step_of_row[*row.parent] : 0;
      const auto [place, is_new] = places_.try_emplace({parent, row.kind, row.name, row.type}, steps_.size());
      if (is_new) {
        steps_.push_back({&profile, &row});
        parents_.push_back(parent);
      }
      step_of_row.push_back(place->second);
      add_to(steps_[place->second].*side, row);
      if (!row.parent) add_to(steps_.front().*side, row);
    }
  }

  // Each step comes after its parent, so from the end its children are complete.
  HolderStep finish() {
    for (size_t at = steps_.size(); at-- > 0;) {
      steps_[at].table = table_;
      std::ranges::reverse(steps_[at].children);
      std::ranges::stable_sort(steps_[at].children, std::greater(), &HolderStep::change);
      if (at > 0) steps_[parents_[at]].children.push_back(std::move(steps_[at]));
    }
    return std::move(steps_.front());
  }

 private:
  static void add_to(Retained& sum, const profile::Holder& row) {
    sum.bytes += row.bytes + row.native_bytes;
    sum.blocks += row.blocks;
    sum.native_bytes += row.native_bytes;
    sum.native_blocks += row.native_blocks;
  }

  const HolderTable table_;
  std::vector<HolderStep> steps_{HolderStep{}};
  std::vector<size_t> parents_{0};
  std::map<std::tuple<size_t, std::string_view, std::string_view, std::string_view>, size_t> places_;
};

}  // namespace

Retained HolderStep::own(Retained HolderStep::*side) const {
  Retained rest = this->*side;
  for (const HolderStep& child : children) {
    for (const auto figure : {&Retained::bytes, &Retained::blocks, &Retained::native_bytes, &Retained::native_blocks})
      rest.*figure -= std::min(rest.*figure, child.*side.*figure);
  }
  return rest;
}

bool knows_holders(const Process& process, HolderTable table) { return why_unknown(process, table) == ""; }

std::string why_no_holders(const Process& process, HolderTable table) {
  const std::string subject = table == HolderTable::blocks ? "Holders" : "Live .NET objects";
  const std::optional<std::string>& why = why_unknown(process, table);
  if (!why) return subject + " are not in this profile. `tracelens snapshot PID --holders` finds them.";
  return subject + " are unknown: " + *why + ".";
}

const Process& holding_process(const Query& query, HolderTable table) {
  static const Process kBlank;
  for (const uint32_t position : query.processes()) {
    if (why_unknown(query.process(position), table)) return query.process(position);
  }
  return kBlank;
}

std::string about_holding_process(const Query& query, HolderTable table) {
  if (query.processes().size() == 1) return "";
  return ", of " + process_label(holding_process(query, table));
}

std::string holder_label(const profile::Holder& row) {
  namespace holder_kind = profile::holder_kind;
  if (row.kind == holder_kind::kSite) return "blocks from " + row.name;
  if (row.kind == holder_kind::kLost) return "leaked, from " + row.name;
  if (row.kind == holder_kind::kCycle) return "leaked cycle, from " + row.name;
  if (row.kind == holder_kind::kThreadLocal) return row.name + " (thread-local)";
  return row.kind == holder_kind::kStack ? row.name + " (stack)" : row.name;
}

HolderStep holder_tree(const Profile& profile, const Process& process, HolderTable table) {
  HolderMerger merger(table);
  merger.add(profile, process, &HolderStep::now);
  return merger.finish();
}

std::optional<HolderStep> holder_changes(const Query& old_query, const Query& new_query, HolderTable table) {
  HolderMerger merger(table);
  for (const auto& [query, side] : {std::pair(&new_query, &HolderStep::now), {&old_query, &HolderStep::before}}) {
    const Process& process = holding_process(*query, table);
    if (!knows_holders(process, table)) return std::nullopt;
    merger.add(query->profile(), process, side);
  }
  return merger.finish();
}

}  // namespace tracelens::viewer
