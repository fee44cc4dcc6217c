// The lines that the library writes on stderr, and only while that is still the file that the program started with.
#pragma once

#include <string_view>

#include "interpose/protocol/records.h"

namespace tracelens {

void remember_standard_error();

__attribute__((format(printf, 1, 2))) void complain(const char* format, ...);

// `texts` is as in the ring: the call's effects if it can have any, then its text arguments, each ended by a NUL.
void log_call(const protocol::CallRecord& call, std::string_view texts, bool has_returned);

}  // namespace tracelens
