#include "collector/patch/study.h"

namespace tracelens::patch {

// Code is signed there, so the library never asks.
Study study_module(const platform::ProcessView& /*view*/, const track::MemorySource& /*module*/) { return {}; }

ReusePlan study_python(const platform::ProcessView& /*view*/, const track::MemorySource& /*module*/) { return {}; }

}  // namespace tracelens::patch
