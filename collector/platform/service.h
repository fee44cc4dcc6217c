#pragma once

namespace tracelens::platform {

// systemd finds the main process of a Type=forking service by looking for its own only child among the processes of
// the service's control group. The collector would be a second. So in a service it moves to a group inside that one,
// where the service's limits and its stop still apply. Where it may not, it stays.
void step_aside_in_service();

}  // namespace tracelens::platform
