#pragma once

#include "collector/profile/profile.h"
#include "interpose/protocol/functions.h"

namespace tracelens::track {

// A profile's strings start with "" and then the name of each interposed function.
constexpr profile::StringId name_of(protocol::Function function) {
  return profile::StringId{static_cast<uint32_t>(protocol::index(function)) + 1};
}

// A profile::SiteKey in one word.
class SiteKey {
 public:
  SiteKey() = default;
  SiteKey(protocol::Function function, profile::StackId stack, uint32_t thread)
      : bits_(uint64_t{profile::index(stack)} << 32 | thread << 8 | protocol::index(function)) {}

  uint64_t bits() const { return bits_; }
  protocol::Function function() const { return protocol::Function{static_cast<uint8_t>(bits_)}; }
  profile::StackId stack() const { return profile::StackId{static_cast<uint32_t>(bits_ >> 32)}; }
  uint32_t thread() const { return static_cast<uint32_t>(bits_) >> 8; }
  profile::SiteKey describe() const { return {name_of(function()), stack(), thread()}; }

  bool operator==(const SiteKey&) const = default;
  bool operator<(const SiteKey& other) const { return bits_ < other.bits_; }

 private:
  uint64_t bits_ = 0;
};

}  // namespace tracelens::track
