#pragma once

#include "interpose/link/link.h"

namespace tracelens {

// Joins if this process has not tried yet, which is also how a forked child starts. Returns whether it is traced.
bool ensure_joined();
// For `attach`, in a dormant library that has left any earlier session.
bool join_anew();

}  // namespace tracelens
