#include "viewer/query/holders.h"

#include "collector/profile/holder_kinds.h"

namespace tracelens::viewer {
namespace {

class HolderMerger {
 public:
  void add(const Profile& profile, const Process& process, Retained HolderStep::*side) {
    std::vector<size_t> step_of_row;
    for (const profile::Holder& row : process.holders) {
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
      std::ranges::reverse(steps_[at].children);
      std::ranges::stable_sort(steps_[at].children, std::greater(), &HolderStep::change);
      if (at > 0) steps_[parents_[at]].children.push_back(std::move(steps_[at]));
    }
    return std::move(steps_.front());
  }

 private:
  static void add_to(Retained& sum, const profile::Holder& row) {
    sum.bytes += row.bytes;
    sum.blocks += row.blocks;
  }

  std::vector<HolderStep> steps_{HolderStep{}};
  std::vector<size_t> parents_{0};
  std::map<std::tuple<size_t, std::string_view, std::string_view, std::string_view>, size_t> places_;
};

}  // namespace

Retained HolderStep::own() const {
  Retained rest = now;
  for (const HolderStep& child : children) {
    rest.bytes -= std::min(rest.bytes, child.now.bytes);
    rest.blocks -= std::min(rest.blocks, child.now.blocks);
  }
  return rest;
}

bool knows_holders(const Process& process) { return process.holders_unknown && process.holders_unknown->empty(); }

std::string why_no_holders(const Process& process) {
  if (!process.holders_unknown)
    return "Holders are not in this profile. `tracelens snapshot PID --holders` finds them.";
  return "Holders are unknown: " + *process.holders_unknown + ".";
}

std::string holder_label(const profile::Holder& row) {
  namespace holder_kind = profile::holder_kind;
  if (row.kind == holder_kind::kSite) return "blocks from " + row.name;
  if (row.kind == holder_kind::kLost) return "leaked, from " + row.name;
  if (row.kind == holder_kind::kCycle) return "leaked cycle, from " + row.name;
  if (row.kind == holder_kind::kThreadLocal) return row.name + " (thread-local)";
  return row.kind == holder_kind::kStack ? row.name + " (stack)" : row.name;
}

HolderStep holder_tree(const Profile& profile, const Process& process) {
  HolderMerger merger;
  merger.add(profile, process, &HolderStep::now);
  return merger.finish();
}

std::optional<HolderStep> holder_changes(const Query& old_query, const Query& new_query) {
  HolderMerger merger;
  for (const auto& [query, side] : {std::pair(&new_query, &HolderStep::now), {&old_query, &HolderStep::before}}) {
    if (query->processes().size() != 1 || !knows_holders(query->process(query->processes().front())))
      return std::nullopt;
    merger.add(query->profile(), query->process(query->processes().front()), side);
  }
  return merger.finish();
}

}  // namespace tracelens::viewer
