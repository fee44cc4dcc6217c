#include "base/error.h"
#include "cli/launch/control.h"

namespace tracelens::launch {

TracedProcess find_traced_process(int64_t /*pid*/) {
  throw UserError(
      "a running process cannot be reached on macOS. Read its profile, which is updated every few seconds.");
}

}  // namespace tracelens::launch
