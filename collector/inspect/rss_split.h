#pragma once

#include "collector/inspect/layout.h"

namespace tracelens::inspect {

// None if some live blocks are unknown, as they would pass for freed memory.
std::optional<profile::RssSplit> split_rss(const Usage& usage, const Layout& layout);

}  // namespace tracelens::inspect
