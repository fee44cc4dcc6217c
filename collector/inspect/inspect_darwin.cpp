#include "collector/inspect/inspect.h"

namespace tracelens::inspect {

Findings inspect(const Subject& /*subject*/, bool /*with_leaks*/) {
  return {.leaks_unknown = "leaks are not determined on macOS"};
}

}  // namespace tracelens::inspect
