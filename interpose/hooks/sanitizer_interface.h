// The functions through which a program tells LeakSanitizer what is no leak. Programs refer to them weakly.
#pragma once

namespace tracelens {

// Looks at what the loaded modules import, before the first thread has introduced itself.
void offer_sanitizer_interface();

}  // namespace tracelens
