// Sessions that `attach` begins, and that end before the process does.
#pragma once

namespace tracelens {

// For InheritedState::leave_session. It may be called from any hook, and does as much as is safe there.
void leave_attached_session();

}  // namespace tracelens
