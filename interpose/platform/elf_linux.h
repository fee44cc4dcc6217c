// The tables of a loaded ELF module.
#pragma once

#include <link.h>

#include <span>

#include "interpose/platform/loader.h"

namespace tracelens::platform {

using Segment = ElfW(Phdr);

std::span<const Segment> segments(const Module& module);

}  // namespace tracelens::platform
