// The holders of a process as a tree, alone or beside those of an earlier snapshot.
#pragma once

#include "viewer/query/query.h"

namespace tracelens::viewer {

struct Retained {
  uint64_t bytes = 0;
  uint64_t blocks = 0;
};

// Siblings of one kind, name and type are one step.
struct HolderStep {
  const Profile* profile = nullptr;      // That `row` is of: the new one, if the step is in both.
  const profile::Holder* row = nullptr;  // Null for the top, whose children are the roots.
  Retained before;
  Retained now;
  std::vector<HolderStep> children;  // Largest change first.

  uint64_t change() const { return std::max(before.bytes, now.bytes) - std::min(before.bytes, now.bytes); }
  // What it has now that none of its children has.
  Retained own() const;
};

bool knows_holders(const Process& process);
// Why not, as a sentence.
std::string why_no_holders(const Process& process);

// Its name, with what kind of step it is.
std::string holder_label(const profile::Holder& row);

HolderStep holder_tree(const Profile& profile, const Process& process);
// None unless both are of one process whose holders are known.
std::optional<HolderStep> holder_changes(const Query& old_query, const Query& new_query);

}  // namespace tracelens::viewer
