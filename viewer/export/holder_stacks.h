#pragma once

#include "viewer/query/figures.h"
#include "viewer/query/holders.h"
#include "viewer/query/selection.h"

namespace tracelens::viewer {

// The one figure of a profile from holders_as_stacks().
inline constexpr Measure kHeld{"holders", "Holders", &Heap::unfreed_bytes, true};

// A profile whose stacks are the paths from roots to holders, so that every format of stacks can carry them. A step's
// own blocks are unfreed at its path, under the function that allocated most of them.
// Throws UserError unless the holders of some selected process are known.
Profile holders_as_stacks(const Profile& profile, const Narrowing& narrowing, HolderTable table);

}  // namespace tracelens::viewer
