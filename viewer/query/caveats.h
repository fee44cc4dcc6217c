#pragma once

#include <string>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::viewer {

// Whether the figures stop short of the moment that the profile stands for. A snapshot stands for its own moment.
inline bool is_incomplete(const profile::Profile& profile) { return !profile.complete && !profile.snapshot; }

// Whether temporary allocations and bad frees were determined. A sample cannot tell, and its profile has 0 for them.
inline bool saw_every_block(const profile::Profile& profile) { return profile.sample_bytes == 0; }

// One for each program and each allocator of it that is not traced.
std::vector<profile::Notice> hidden_heap_notices(const profile::Profile& profile);

// Why the profile is incomplete, as a clause.
std::string why_incomplete(const profile::Profile& profile);

// What a reader must know before trusting the figures: that they are estimates, partial or lack some processes.
// One sentence each, and a bounded number of them.
std::vector<std::string> caveats(const profile::Profile& profile);

// For a process with maybe_leaked_bytes: what follows its name, and the cure.
std::string why_maybe_leaked(const profile::Process& process);
const char* cure_for_maybe_leaked(const profile::Process& process);

}  // namespace tracelens::viewer
