#pragma once

namespace tracelens {

// A program that finds `close_range` through dlsym or a weak reference concludes that its libc has it. So this takes
// back each hook that has no function behind it. Call it once the real functions are known, and before dlerror is
// reset.
void withdraw_needless_hooks();

}  // namespace tracelens
