// The kinds of arguments and results in the function table. Each letter of a row's `arguments` is one argument:
//
//   d int      l long      u size      x flags      o mode      p pointer
//   s string                                     O mode, if the flags before it create a file
//   a socket address, then its length            A the same, filled in by the call, then a pointer to its length
//   m message header, shown as its address       M the same, filled in by the call
//   k flags of a receive                         f stream that is read or written
//   c descriptor that the call closes            F stream that it closes        D folder that it closes
//   R first of a range that it closes            P array that it fills with two new descriptors
//   i descriptor that it duplicates              r descriptor of the folder in which the next path starts
//
// A row may leave out the last arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tracelens::protocol {

// What a function returns, and how it says that it failed.
enum class Result : uint8_t {
  none,
  unseen,        // The hook is gone by the time that the function runs.
  identifier,    // An unsigned int that is never a failure.
  error_number,  // 0, or the error itself.
  lookup,        // 0, or an EAI_ code.
  status,        // 0, or a failure with no code.
  items,         // Of a stream: the two sizes before it say how large and how many. A failure sets the stream's flag.
  // An int; -1 with errno.
  integer,
  descriptor,  // A new one.
  control,     // A new descriptor, if the command is to duplicate.
  // A long; -1 with errno.
  length,
  bytes,     // That were moved.
  messages,  // That were moved. The second argument lists them.
  // A pointer; null with errno.
  pointer,
  stream,  // On a new descriptor.
  folder,  // Likewise.
  // A pointer; -1 with errno.
  address,
};

constexpr bool is_address(Result result) { return result >= Result::pointer; }

// Failures that have no errno. An EAI_ code is added to the first, as an int16_t.
inline constexpr uint64_t kLookupError = 0x10000;
inline constexpr uint64_t kUnnamedError = 0x20000;

constexpr bool is_one_of(char kind, const char* kinds) {
  while (*kinds != '\0' && *kinds != kind) ++kinds;
  return *kinds != '\0';
}

// The position of the first argument of one of these kinds, or -1.
constexpr int find_argument(const char* arguments, const char* kinds) {
  for (int number = 0; arguments[number] != '\0'; ++number) {
    if (is_one_of(arguments[number], kinds)) return number;
  }
  return -1;
}

// How an argument is shown. One that travels as text has the value 0 if there was none to read.
enum class Notation : uint8_t { text, signed_int, signed_long, size, flags, mode, pointer };

constexpr Notation notation_of(char kind) {
  if (is_one_of(kind, "saAmMP")) return Notation::text;
  if (is_one_of(kind, "dciRr")) return Notation::signed_int;
  if (is_one_of(kind, "xk")) return Notation::flags;
  if (is_one_of(kind, "oO")) return Notation::mode;
  if (kind == 'l') return Notation::signed_long;
  return kind == 'u' ? Notation::size : Notation::pointer;
}

// Removes and returns the first of several texts that each end in a NUL.
constexpr std::string_view take_text(std::string_view& texts) {
  size_t length = 0;
  while (length < texts.size() && texts[length] != '\0') ++length;
  const std::string_view first(texts.data(), length);
  texts.remove_prefix(length < texts.size() ? length + 1 : length);
  return first;
}

}  // namespace tracelens::protocol
