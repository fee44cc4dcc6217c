#pragma once

#include "viewer/diff/diff.h"

namespace tracelens::viewer {

// Passes each heap site or group of either query once, with what each has of it. There can be millions, so it keeps
// only a word or two for each.
void join_heaps(const Query& old_query, const Query& new_query, const std::function<void(SiteChange&)>& visit);

}  // namespace tracelens::viewer
