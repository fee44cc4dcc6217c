// Tells blocks apart by the line that allocated them and by their vtable.
#pragma once

#include "collector/inspect/heap_graph.h"
#include "collector/profile/lead.h"
#include "collector/symbols/native/data_type.h"

namespace tracelens::inspect {

// A class with virtual functions. The name is empty for a word that turned out to be no pointer to a vtable.
struct DynamicType {
  std::string name;
  symbols::DataType* type = nullptr;
  uint64_t offset = 0;              // Of the object in its block.
  bool is_reference_count = false;  // Of a shared_ptr whose object has a block of its own.
};

// The frame by which each stack's blocks are known. The callers that stacks share are worked through once.
class AllocatingFrames {
 public:
  explicit AllocatingFrames(const profile::Profile& profile)
      : profile_(profile), roles_(profile.frames.size()), searches_(profile.nodes.size()) {}

  profile::FrameId operator[](profile::StackId stack);

 private:
  struct Search {
    profile::FrameId frame = profile::FrameId::none;
    profile::LeadSearch leads;
    bool has_own_lead = false;  // The lead so far is no plumbing, so it can stand in for an allocator that it calls.
  };

  void add_callee(profile::FrameId frame, Search& search);

  const profile::Profile& profile_;
  std::vector<std::optional<profile::FrameRole>> roles_;  // By frame.
  std::vector<Search> searches_;                          // By node.
};

// As in "render svc.cpp:16".
std::string name_of_line(const profile::Profile& profile, profile::FrameId frame);

class Origins {
 public:
  using Id = uint64_t;

  // `types` has one for each of the graph's `vtables`. The graph is of the profile's first process.
  Origins(const HeapGraph& graph, const profile::Profile& profile, std::vector<DynamicType> types);

  Id of(uint32_t block) const {
    const uint32_t site = graph_.sites[block];
    const uint16_t vtable = graph_.vtable_of[block];
    return Id{site < frames_.size() ? index(frames_[site]) : 0} << 16 | (types_[vtable].name.empty() ? 0 : vtable);
  }
  const DynamicType& type(Id origin) const { return types_[origin & UINT16_MAX]; }
  static profile::FrameId frame(Id origin) { return static_cast<profile::FrameId>(origin >> 16); }
  std::string name(Id origin) const { return name_of_line(profile_, frame(origin)); }
  profile::StackId stack_of(uint32_t block) const;

 private:
  const HeapGraph& graph_;
  const profile::Profile& profile_;
  std::vector<DynamicType> types_;
  std::vector<profile::FrameId> frames_;  // By site. Frames that read the same are one.
};

}  // namespace tracelens::inspect
