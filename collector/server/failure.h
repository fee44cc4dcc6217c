// What a collector does when it cannot go on, as for lack of memory: it lets the program go on untraced, and says why.
#pragma once

#include "collector/server/server.h"

namespace tracelens::server {

// From now on, for an exception that any thread does not catch. `starter` is the socket on which `run` waits, or -1.
void report_failures(Server& server, int starter);

}  // namespace tracelens::server
