#pragma once

namespace tracelens::dotnet {

// The process at the other end of a local socket. -1 for any other descriptor.
int peer_process(int descriptor);

}  // namespace tracelens::dotnet
