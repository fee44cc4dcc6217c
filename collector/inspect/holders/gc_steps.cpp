#include "collector/inspect/holders/gc_steps.h"

#include <algorithm>

#include "collector/profile/holder_kinds.h"

namespace tracelens::inspect {
namespace {

void add_figures(profile::Holder& sum, const profile::Holder& row) {
  sum.bytes += row.bytes;
  sum.blocks += row.blocks;
  sum.native_bytes += row.native_bytes;
  sum.native_blocks += row.native_blocks;
}

profile::Holder row_for(GcSteps::Heaps heaps, profile::Holder row) {
  if (heaps == GcSteps::Heaps::both) return row;
  row.bytes = std::exchange(row.native_bytes, 0);
  row.blocks = std::exchange(row.native_blocks, 0);
  return row;
}

}  // namespace

uint32_t GcSteps::child(uint32_t parent, const char* kind, const std::string& name, const std::string& type_name,
                        uint32_t type) {
  constexpr size_t kMostMade = 200'000;
  const std::tuple<uint32_t, std::string_view, std::string, std::string> key{parent, kind, name, type_name};
  if (const auto known = places_.find(key); known != places_.end()) return known->second;
  const uint32_t depth = steps_[parent].depth + 1;
  if (parent != GcStep::kTop && (depth >= profile::kDeepestHolder || steps_.size() >= kMostMade)) return parent;
  steps_.push_back({{parent, kind, name, type_name}, depth, type});
  return places_[key] = steps_.size() - 1;
}

void GcSteps::add_up() {
  for (size_t step = steps_.size(); step-- > 1;) add_figures(steps_[*steps_[step].row.parent].row, steps_[step].row);
}

// A step is no larger than its parent, so all that are above one size make a tree.
void GcSteps::write(Heaps heaps, std::vector<profile::Holder>& rows) const {
  constexpr size_t kMostWritten = 4000;
  const auto size_of = [&](const GcStep& step) {
    return step.row.native_bytes + (heaps == Heaps::both ? step.row.bytes : 0);
  };
  std::vector<uint64_t> sizes(std::max(steps_.size(), kMostWritten + 1));
  std::ranges::transform(steps_, sizes.begin(), size_of);
  std::ranges::nth_element(sizes, sizes.begin() + kMostWritten, std::greater());
  const uint64_t too_small = sizes[kMostWritten];

  std::vector<std::optional<uint32_t>> row_of(steps_.size());
  std::vector<bool> has_written_child(steps_.size());
  std::map<uint32_t, profile::Holder> rests;  // By parent.
  for (size_t number = 1; number < steps_.size(); ++number) {
    profile::Holder row = row_for(heaps, steps_[number].row);
    const uint32_t parent = *row.parent;
    if (size_of(steps_[number]) <= (steps_[number].is_own_field ? 0 : too_small)) {
      if (parent == GcStep::kTop || row_of[parent]) add_figures(rests[parent], row);
      continue;
    }
    row.parent = row_of[parent];
    // In the table of native memory, the line of a step's objects would be taken for that of its blocks.
    if (heaps == Heaps::native && steps_[number].type != GcStep::kNoType) {
      row.frame = {};
      row.stack = {};
    }
    row_of[number] = rows.size();
    has_written_child[parent] = true;
    rows.push_back(std::move(row));
  }
  for (auto& [parent, rest] : rests) {
    if (rest.blocks + rest.native_blocks == 0 || (parent != GcStep::kTop && !has_written_child[parent])) continue;
    rest.parent = row_of[parent];
    rest.kind = profile::holder_kind::kRest;
    rest.name = "smaller holders";
    rows.push_back(std::move(rest));
  }
}

}  // namespace tracelens::inspect
