#include "collector/inspect/stop_the_world.h"

namespace tracelens::inspect {

struct StopTheWorld::Means {};

// Leaks are not determined on macOS, and inspect() says so.
StopTheWorld::StopTheWorld(const Subject& /*subject*/, bool /*is_at_exit*/,
                           const std::function<bool()>& /*is_bad_moment*/) {}
StopTheWorld::~StopTheWorld() = default;
bool StopTheWorld::has_held() const { return true; }

}  // namespace tracelens::inspect
