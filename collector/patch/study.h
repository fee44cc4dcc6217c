// From a module's file to a plan for hooking its allocator, or the places where Python makes an object.
#pragma once

#include "collector/patch/plan.h"
#include "collector/platform/platform.h"
#include "collector/track/memory_sources.h"

namespace tracelens::patch {

Study study_module(const platform::ProcessView& view, const track::MemorySource& module);

// It has no edits if the interpreter's code is not understood.
ReusePlan study_python(const platform::ProcessView& view, const track::MemorySource& module);

}  // namespace tracelens::patch
