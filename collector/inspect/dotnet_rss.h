#pragma once

#include "collector/inspect/layout.h"

namespace tracelens::inspect {

// In a .NET process, says which parts of the split's anonymous memory are the runtime's. Returns where its GC
// heap lies.
SpanSet split_dotnet_rss(const Subject& subject, Memory& memory, const Layout& layout, profile::RssSplit& split);

}  // namespace tracelens::inspect
