// The holders of a process as a tree, alone or beside those of an earlier snapshot.
#pragma once

#include "viewer/query/query.h"

namespace tracelens::viewer {

// Process::holders, or Process::gc_holders.
enum class HolderTable : uint8_t { blocks, objects };

struct Retained {
  uint64_t bytes = 0;  // With `native_bytes`.
  uint64_t blocks = 0;
  // Only among the holders of objects, which `blocks` then counts.
  uint64_t native_bytes = 0;
  uint64_t native_blocks = 0;

  uint64_t own_heap_bytes() const { return bytes - native_bytes; }
  uint64_t count() const { return blocks + native_blocks; }
};

// Siblings of one kind, name and type are one step.
struct HolderStep {
  const Profile* profile = nullptr;      // That `row` is of: the new one, if the step is in both.
  const profile::Holder* row = nullptr;  // Null for the top, whose children are the roots.
  Retained before;
  Retained now;
  std::vector<HolderStep> children;  // Largest change first.
  HolderTable table = HolderTable::blocks;

  uint64_t change() const { return std::max(before.bytes, now.bytes) - std::min(before.bytes, now.bytes); }
  // What it has that none of its children has.
  Retained own(Retained HolderStep::*side = &HolderStep::now) const;
};

bool knows_holders(const Process& process, HolderTable table = HolderTable::blocks);
// Why not, as a sentence.
std::string why_no_holders(const Process& process, HolderTable table = HolderTable::blocks);

// The first of the query's processes that was asked for these holders, or else a blank one. A snapshot has only one
// process, but `attach` follows children.
const Process& holding_process(const Query& query, HolderTable table = HolderTable::blocks);
// For a heading: names that process, if there are others.
std::string about_holding_process(const Query& query, HolderTable table = HolderTable::blocks);

// Its name, with what kind of step it is.
std::string holder_label(const profile::Holder& row);

HolderStep holder_tree(const Profile& profile, const Process& process, HolderTable table = HolderTable::blocks);
// None unless both have a holding_process() whose holders are known.
std::optional<HolderStep> holder_changes(const Query& old_query, const Query& new_query,
                                         HolderTable table = HolderTable::blocks);

}  // namespace tracelens::viewer
