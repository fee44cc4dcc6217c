// The tables of a loaded ELF module.
#pragma once

#include <link.h>

#include <span>

#include "interpose/os/loader.h"

namespace tracelens::os {

using Segment = ElfW(Phdr);

std::span<const Segment> segments(const Module& module);

}  // namespace tracelens::os
