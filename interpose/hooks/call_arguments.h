// Turns the paths and socket addresses that a call was given into text. Any pointer may be bad.
#pragma once

#include "interpose/hooks/call.h"

namespace tracelens {

inline constexpr size_t kLongestArgument = 512;
inline constexpr size_t kMaxArgumentText = 2 * kLongestArgument;

// False if any of it cannot be read. Clobbers errno, like all that follows.
bool copy_from_program(protocol::Word address, void* into, size_t bytes);

// Before a call that fills in a socket address.
void note_address_room(const protocol::CallRecord& call, protocol::Word seventh_argument, Beforehand& beforehand);

// Writes each argument that travels as text, ended by a NUL, and returns their length. Zeroes those that mean nothing.
size_t decode_arguments(protocol::CallRecord& call, const Beforehand& beforehand, char* text);

}  // namespace tracelens
