#include "interpose/hooks/call_effects.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/socket.h>

#include <cstdio>

#include "interpose/hooks/call_arguments.h"

namespace tracelens {
namespace {

using protocol::Result;
using protocol::Word;

constexpr Word kOnlyMarkForExec = 4;  // CLOSE_RANGE_CLOEXEC

// A receive that is told to, returns the length of a datagram that did not fit.
uint64_t room_for_bytes(const protocol::CallRecord& call, const protocol::FunctionInfo& info) {
  if (protocol::find_argument(info.arguments, "M") < 0) return call.arguments[2];
  msghdr message{};
  copy_from_program(call.arguments[1], &message, sizeof message);
  uint64_t room = 0;
  iovec part{};
  for (size_t number = 0; number < size_t(message.msg_iovlen) && room < call.result; ++number) {
    if (copy_from_program(Word(message.msg_iov + number), &part, sizeof part)) room += part.iov_len;
  }
  return room;
}

uint64_t bytes_moved(const protocol::CallRecord& call, const protocol::FunctionInfo& info) {
  if (info.result == Result::items)
    return call.result * call.arguments[protocol::find_argument(info.arguments, "f") - 2];
  if (call.error != 0 || (info.result != Result::bytes && info.result != Result::messages)) return 0;
  const int receive_flags = protocol::find_argument(info.arguments, "k");
  const Word flags = receive_flags >= 0 ? call.arguments[receive_flags] : 0;
  if ((flags & MSG_PEEK) != 0) return 0;
  if (info.result == Result::messages) return bytes_in_messages(call.arguments[1], call.result);
  const uint64_t room = (flags & MSG_TRUNC) != 0 ? room_for_bytes(call, info) : call.result;
  return call.result < room ? call.result : room;
}

void find_closed(const protocol::CallRecord& call, const protocol::FunctionInfo& info, int ahead,
                 protocol::CallEffects& effects) {
  const int number = protocol::find_argument(info.arguments, "cFDR");
  if (number < 0) return;
  const char kind = info.arguments[number];
  if (kind == 'R') {
    const bool is_bounded = info.arguments[1] != '\0';
    const auto clamp = [](Word value) { return uint32_t(value) < INT32_MAX ? int32_t(value) : INT32_MAX; };
    if (call.error != 0 || (is_bounded && (call.arguments[2] & kOnlyMarkForExec) != 0)) return;
    effects.first_closed = is_bounded ? clamp(call.arguments[0]) : int32_t(call.arguments[0]);
    effects.last_closed = is_bounded ? clamp(call.arguments[1]) : INT32_MAX;
    return;
  }
  // A close that fails has still released the descriptor, but a dup2 that fails has not.
  if (info.result == Result::descriptor && call.error != 0) return;
  effects.first_closed = effects.last_closed = kind == 'c' ? int32_t(call.arguments[number]) : ahead;
}

void find_opened(const protocol::CallRecord& call, const protocol::FunctionInfo& info, protocol::CallEffects& effects) {
  // popen's descriptor has a closer of its own.
  if (call.error != 0 || (call.function == protocol::index(Function::popen) && !is_traced(Function::pclose))) return;
  int opened[2] = {-1, -1};
  const int command = int(call.arguments[1]);
  if (info.result == Result::descriptor ||
      (info.result == Result::control && (command == F_DUPFD || command == F_DUPFD_CLOEXEC))) {
    opened[0] = int(call.result);
  } else if (info.result == Result::stream) {
    opened[0] = fileno(reinterpret_cast<FILE*>(call.result));
  } else if (info.result == Result::folder) {
    opened[0] = dirfd(reinterpret_cast<DIR*>(call.result));
  } else if (const int pair = protocol::find_argument(info.arguments, "P"); pair >= 0) {
    copy_from_program(call.arguments[pair], opened, sizeof opened);
  }
  for (size_t end = 0; end < 2 && opened[end] >= 0; ++end) {
    effects.opened[end] = {opened[end], file_of_descriptor(opened[end])};
  }
}

}  // namespace

bool follows_descriptors() {
  bool follows = true;
#define TRACELENS_ROW(name, ...)                                                               \
  if constexpr (constexpr protocol::FunctionInfo kInfo = protocol::info(Function::name);       \
                kInfo.group == protocol::Group::file && protocol::closes_descriptors(kInfo)) { \
    follows &= is_traced(Function::name);                                                      \
  }
  TRACELENS_PLAIN_CALLS(TRACELENS_ROW)
#undef TRACELENS_ROW
  return follows;
}

int descriptor_to_close(const protocol::CallRecord& call) {
  const char* kinds = protocol::kFunctions[call.function].arguments;
  const int number = protocol::find_argument(kinds, "FD");
  if (number < 0 || !follows_descriptors() || !platform::is_readable(call.arguments[number])) return -1;
  void* object = reinterpret_cast<void*>(call.arguments[number]);
  return kinds[number] == 'F' ? fileno(static_cast<FILE*>(object)) : dirfd(static_cast<DIR*>(object));
}

protocol::CallEffects find_effects(const protocol::CallRecord& call, const Beforehand& beforehand,
                                   protocol::Ticks began) {
  const protocol::FunctionInfo& info = protocol::kFunctions[call.function];
  protocol::CallEffects effects{bytes_moved(call, info), began, protocol::Ticks{Word(began) + call.duration_ticks}};
  if (info.result == Result::bytes || info.result == Result::items || !follows_descriptors()) return effects;
  const bool is_onto_itself =
      call.function == protocol::index(Function::dup2) && int(call.arguments[0]) == int(call.result);
  if (is_onto_itself) return effects;
  protocol::CallEffects changes = effects;
  find_closed(call, info, beforehand.closed, changes);
  find_opened(call, info, changes);
  // The child of a vfork writes to its parent's ring, but has descriptors of its own.
  return (changes.last_closed >= 0 || changes.opened[0].descriptor >= 0) && !is_vfork_child() ? changes : effects;
}

}  // namespace tracelens
