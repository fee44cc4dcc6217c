#include "interpose/runtimes/dotnet/single_file.h"

namespace tracelens::dotnet {

// The collector does not name managed code on macOS.
bool is_single_file_host() { return false; }

}  // namespace tracelens::dotnet
