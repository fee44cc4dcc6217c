#include "interpose/runtimes/dotnet/single_file.h"

// Only that host exports it. A weak reference, unlike dlsym, leaves no error behind in other programs.
extern "C" [[gnu::weak, gnu::visibility("default")]] const char kRuntimeInfo[] asm("DotNetRuntimeInfo");

namespace tracelens::dotnet {

bool is_single_file_host() { return kRuntimeInfo != nullptr; }

}  // namespace tracelens::dotnet
