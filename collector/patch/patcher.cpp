#include "collector/patch/patcher.h"

#include "collector/patch/stubs.h"

namespace tracelens::patch {
namespace {

const char* explain(protocol::PatchFailure failure) {
  using enum protocol::PatchFailure;
  if (failure == threads) return "other threads were running before it could be patched";
  if (failure == no_room) return "there was no room for the hooks near its code";
  if (failure == forbidden) return "the system does not let the program change its code";
  return "its code differs from its file, as under a debugger's breakpoint";
}

}  // namespace

std::vector<uint64_t> Patcher::answer(const platform::ProcessView& view, track::MemorySource& module,
                                      protocol::PatchStep step, uint64_t argument) {
  using protocol::PatchStep;
  if (step == PatchStep::python) {
    if (!is_enabled_) return {};
    if (!pythons_.contains(module.id)) pythons_[module.id] = study_python(view, module);
    return assemble(pythons_[module.id], module.bias, argument);
  }
  auto known = studies_.find(module.id);
  if (known == studies_.end()) known = studies_.emplace(module.id, study_module(view, module)).first;
  const Study& study = known->second;
  module.has_own_malloc = study.is_own_malloc;
  if (!study.plan) {
    module.why_not_patched = study.why_unsafe;
  } else if (!is_enabled_) {
    module.why_not_patched = "the run was made with --no-patch";
  } else if (step == PatchStep::study) {
    return {area_bytes(*study.plan)};
  } else if (step == PatchStep::assemble) {
    for (const auto [start, end] : study.plan->arrays)
      module.arrays.emplace_back(module.bias + start, module.bias + end);
    module.allocator_owns_break = study.plan->owns_break;
    return assemble(*study.plan, module.bias, argument);
  } else {
    module.why_not_patched = explain(static_cast<protocol::PatchFailure>(argument & 0xff));
  }
  return {};
}

}  // namespace tracelens::patch
