// From a module's file to a plan for hooking its allocator.
#pragma once

#include "collector/patch/plan.h"
#include "collector/platform/platform.h"
#include "collector/track/memory_sources.h"

namespace tracelens::patch {

Study study_module(const platform::ProcessView& view, const track::MemorySource& module);

}  // namespace tracelens::patch
