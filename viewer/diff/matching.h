#pragma once

#include <utility>

#include "viewer/query/stacks.h"

namespace tracelens::viewer {

// Fingerprints under which the same code reads the same in both profiles, though addresses, lines and paths moved.
std::pair<Fingerprints, Fingerprints> matching_fingerprints(const Profile& old_profile, const Profile& new_profile);

}  // namespace tracelens::viewer
