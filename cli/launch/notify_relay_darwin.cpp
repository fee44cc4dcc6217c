// macOS has no systemd.
#include "cli/launch/notify_relay.h"

namespace tracelens::launch {

NotifyRelay::NotifyRelay() = default;
NotifyRelay::~NotifyRelay() = default;

pid_t NotifyRelay::relay(pid_t main) { return main; }

}  // namespace tracelens::launch
