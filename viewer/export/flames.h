// Stacks with weights, as flame graphs want them.
#pragma once

#include "viewer/query/overview.h"
#include "viewer/query/query.h"

namespace tracelens::viewer {

// The selected sites, added up by function names and by program.
class Flames {
 public:
  Flames(const Profile& profile, const Narrowing& narrowing);

  // Whether the profile has this figure at all.
  bool knows(const Measure& measure) const;
  // Throws UserError unless it does.
  void require(const Measure& measure) const;
  // What the figure lacks, or nothing.
  std::string gap(const Measure& measure) const { return measure.is_leak() ? overview_.leak_gap() : ""; }

  // Passes each site whose weight is not zero. `program` is empty if there is only one.
  using Visit = std::function<void(std::string_view program, const Site& site, uint64_t weight)>;
  void for_each(const Measure& measure, const Visit& visit) const;

 private:
  struct Program {
    std::vector<uint32_t> processes;
    std::vector<HeapSite> heap;
    std::vector<CallSite> calls;
  };

  std::map<std::string_view, Program> programs_;
  Overview overview_;
  bool saw_every_block_;
};

}  // namespace tracelens::viewer
