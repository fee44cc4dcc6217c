// The lanes of a session that `detach` has ended, while the program's threads run on.
//
// Any thread may be about to write to its lane, and keeps the lane's address until it takes another. So the rings are
// at once replaced by private zeros, which frees their memory, but nothing is unmapped before each of the threads has
// moved on or ended.
#pragma once

namespace tracelens {

class ProcessLock;

void retire_lanes(const ProcessLock& held);
void release_retired_lanes();

}  // namespace tracelens
