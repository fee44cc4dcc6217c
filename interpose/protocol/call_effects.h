// What a call did with bytes and descriptors. For a function that can have such effects, this precedes the texts.
#pragma once

#include <array>
#include <cstring>

#include "interpose/protocol/records.h"

namespace tracelens::protocol {

// Tells the file that a descriptor was opened on from a later one with the same number.
struct FileId {
  uint64_t device = 0;
  uint64_t inode = 0;
  bool operator==(const FileId&) const = default;
};

struct CallEffects {
  struct Opened {
    int64_t descriptor = -1;
    FileId file;
  };

  uint64_t bytes = 0;
  Ticks began{};
  Ticks ended{};
  int32_t first_closed = 0;
  int32_t last_closed = -1;
  Opened opened[2];
  uint64_t is_paused = 0;  // The call is not to be counted, and is sent only for what it closed.
};

constexpr bool closes_descriptors(const FunctionInfo& function) {
  return find_argument(function.arguments, "cFDR") >= 0;
}

constexpr bool opens_descriptors(const FunctionInfo& function) {
  return function.result == Result::descriptor || function.result == Result::control ||
         function.result == Result::stream || function.result == Result::folder ||
         find_argument(function.arguments, "P") >= 0;
}

constexpr bool names_socket(Function function) { return function == Function::connect || function == Function::bind; }

inline constexpr auto kHasEffects = [] {
  std::array<bool, kFunctionCount> has{};
  for (size_t number = 0; number < kFunctionCount; ++number) {
    const FunctionInfo& function = kFunctions[number];
    has[number] = closes_descriptors(function) || opens_descriptors(function) || function.result == Result::bytes ||
                  function.result == Result::items || function.result == Result::messages;
  }
  return has;
}();

// Leaves only the arguments in `texts`.
inline CallEffects take_effects(Function function, std::string_view& texts) {
  CallEffects effects;
  if (kHasEffects[index(function)] && texts.size() >= sizeof effects) {
    memcpy(&effects, texts.data(), sizeof effects);
    texts.remove_prefix(sizeof effects);
  }
  return effects;
}

}  // namespace tracelens::protocol
