#pragma once

#include <bit>

#include "collector/profile/profile.h"
#include "interpose/protocol/functions.h"

namespace tracelens::track {

// A profile's strings start with "" and then the name of each interposed function.
constexpr profile::StringId name_of(protocol::Function function) {
  return profile::StringId{static_cast<uint32_t>(protocol::index(function)) + 1};
}

// A profile::SiteKey in one word.
class alignas(8) SiteKey {
 public:
  SiteKey() = default;
  SiteKey(protocol::Function function, profile::StackId stack, uint32_t thread)
      : rest_(thread << 8 | protocol::index(function)), stack_(stack) {}

  uint64_t bits() const { return std::bit_cast<uint64_t>(*this); }
  protocol::Function function() const { return protocol::Function{static_cast<uint8_t>(rest_)}; }
  profile::StackId stack() const { return stack_; }
  // Another thread may read the function meanwhile.
  void set_stack(profile::StackId stack) { stack_ = stack; }
  uint32_t thread() const { return rest_ >> 8; }
  profile::SiteKey describe() const { return {name_of(function()), stack(), thread()}; }

  bool operator==(const SiteKey& other) const { return bits() == other.bits(); }
  bool operator<(const SiteKey& other) const { return bits() < other.bits(); }

 private:
  uint32_t rest_ = 0;
  profile::StackId stack_{};
};

}  // namespace tracelens::track
