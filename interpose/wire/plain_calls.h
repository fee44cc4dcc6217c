// The rows of the function table whose hooks only watch, and are generated. functions.h explains a row.
#pragma once

#include <cstdint>
#include <string_view>

namespace tracelens::wire {

// What a function returns, and how it says that it failed.
enum class Result : uint8_t {
  none,
  identifier,    // An unsigned int that is never a failure.
  integer,       // An int; -1 with errno.
  error_number,  // 0, or the error itself.
  pointer,       // Null with errno.
  address,       // A pointer; -1 with errno.
};

constexpr bool is_address(Result result) { return result == Result::pointer || result == Result::address; }

// Whether an argument of this kind travels as text.
constexpr bool is_text(char kind) { return kind == 's'; }

// Removes and returns the first of several texts that each end in a NUL.
constexpr std::string_view take_text(std::string_view& texts) {
  size_t length = 0;
  while (length < texts.size() && texts[length] != '\0') ++length;
  const std::string_view first(texts.data(), length);
  texts.remove_prefix(length < texts.size() ? length + 1 : length);
  return first;
}

}  // namespace tracelens::wire

// clang-format off
#define TRACELENS_PLAIN_CALLS(X) \
  X(getpid,         identity, "",     identifier) \
  X(getppid,        identity, "",     identifier) \
  X(gettid,         identity, "",     identifier) \
  X(getuid,         identity, "",     identifier) \
  X(geteuid,        identity, "",     identifier) \
  X(getgid,         identity, "",     identifier) \
  X(getegid,        identity, "",     identifier) \
  X(waitid,         process,  "ddpx", integer) \
  X(kill,           process,  "dd",   integer) \
  X(pthread_create, process,  "pppp", error_number)
// clang-format on
