// Works out the bytes that a call moved, and the descriptors that it opened and closed. All of it clobbers errno.
#pragma once

#include "interpose/hooks/call.h"
#include "interpose/protocol/call_effects.h"

namespace tracelens {

// Only while every function that closes one is traced: else each descriptor would seem to be left open.
bool follows_descriptors();

// Before the call: the descriptor under the stream or folder that it will close, or -1.
int descriptor_to_close(const protocol::CallRecord& call);

protocol::CallEffects find_effects(const protocol::CallRecord& call, const Beforehand& beforehand,
                                   protocol::Ticks began);

// These two are the system's, and pass through no hook.
protocol::FileId file_of_descriptor(int descriptor);
uint64_t bytes_in_messages(protocol::Word list, protocol::Word count);

}  // namespace tracelens
