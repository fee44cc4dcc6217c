// Sites as they are reported: the profile's rows that read the same, added up.
#pragma once

#include <map>
#include <string>

#include "viewer/query/figures.h"

namespace tracelens::viewer {

struct Site {
  profile::StringId function{};  // For managed allocations, the type.
  profile::StackId stack{};
  uint32_t process = 0;    // Index of the process with the largest share, or else the first,
  uint32_t processes = 1;  // of this many that have a share. For the heap, see Query::attribute.
  bool is_group = false;   // It stands for all the sites that its line or function leads.
};

struct HeapSite : Site, Heap {
  // Direct leaks come before indirect ones, which go away with them.
  // Equal figures are ranked by the others, so that the order does not depend on the collector's.
  auto rank(const Measure& by) const {
    const uint64_t leads = by.is_leak() && direct_blocks > 0 ? 1 : 0;
    return std::array{leads, by.member != nullptr ? this->*by.member : 0, peak_bytes, bytes, count};
  }
};

// A heap site with only one figure, since a group can have millions.
struct WeightedStack {
  uint64_t identity = 0;
  uint64_t weight = 0;
  profile::StringId function{};
  profile::StackId stack{};
};

// Moves the heaviest to the front, and removes those with no weight unless they all have none.
void lead_with_heaviest(std::vector<WeightedStack>& stacks);

struct CallFigures {
  uint64_t count = 0;
  uint64_t total_ns = 0;
  uint64_t longest_ns = 0;
  uint64_t bytes = 0;
  std::map<std::string, uint64_t> errors;

  CallFigures& operator+=(const CallFigures& other);
  uint64_t failures() const;
  // The hooks of dlopen, vfork and an exec that works never see it return. Any other call takes at least 1 ns.
  bool knows_outcome() const { return total_ns > 0 || !errors.empty(); }
};

struct CallSite : Site, CallFigures {};

struct MappingSite : Site {
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t anonymous_bytes = 0;
  uint64_t file_bytes = 0;
  uint64_t reserved_bytes = 0;

  auto rank() const { return std::array{anonymous_bytes, file_bytes, reserved_bytes, bytes}; }
};

struct StackFigures {
  uint64_t count = 0;
  uint64_t mapped_bytes = 0;
  uint64_t resident_bytes = 0;

  StackFigures& operator+=(const StackFigures& other);
  bool operator==(const StackFigures&) const = default;
};

// The stacks of the threads that one site created. It has no function if the creator is unknown.
struct ThreadStackSite : Site, StackFigures {};

struct BadFreeSite : Site {
  uint64_t count = 0;
  uint64_t first_address = 0;
};

struct ManagedSite : Site {
  uint64_t samples = 0;
  uint64_t bytes = 0;
};

struct DescriptorSite : Site {
  std::vector<const profile::OpenDescriptor*> descriptors;
};

}  // namespace tracelens::viewer
