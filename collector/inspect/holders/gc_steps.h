// The steps from the roots of a GC heap to its objects, and on to the native blocks that those hold.
#pragma once

#include <tsl/robin_map.h>

#include "collector/profile/profile.h"
#include "collector/track/managed_origins.h"

namespace tracelens::inspect {

// Finds the key that has more than half of the weight, if one has, without keeping a count for each.
template <class Key>
struct Majority {
  Key key{};
  uint64_t lead = 0;  // The key has at least this much of the weight.

  void add(const Key& other, uint64_t weight) {
    if (other == key) {
      lead += weight;
    } else if (weight > lead) {
      key = other;
      lead = weight - lead;
    } else {
      lead -= weight;
    }
  }
};

struct GcStep {
  static constexpr uint32_t kTop = 0;  // The step whose children are the roots.
  static constexpr uint32_t kNoType = UINT32_MAX;

  // Its figures are those of its own objects and blocks, until GcSteps::add_up().
  profile::Holder row;
  uint32_t depth = 0;
  uint32_t type = kNoType;  // Of the objects that lead into it.
  Majority<track::ManagedOrigins::Shape> shape;
  bool is_own_field = false;  // It is written however small it is, so that a diff has its true size before it grew.
};

class GcSteps {
 public:
  // Which memory a table of holders is about.
  enum class Heaps : uint8_t { both, native };

  GcStep& operator[](uint32_t step) { return steps_[step]; }
  uint32_t size() const { return steps_.size(); }

  // It is made if it is new. Where the tree is too deep or too large for that, the parent stands for it.
  uint32_t child(uint32_t parent, const char* kind, const std::string& name, const std::string& type_name,
                 uint32_t type = GcStep::kNoType);
  void add_up();
  // Appends the largest steps.
  void write(Heaps heaps, std::vector<profile::Holder>& rows) const;

 private:
  std::vector<GcStep> steps_{GcStep{}};
  std::map<std::tuple<uint32_t, std::string_view, std::string, std::string>, uint32_t> places_;
};

}  // namespace tracelens::inspect
