#include "interpose/platform/code_patch.h"

extern "C" void tracelens_preserve_and_call();

namespace tracelens::platform {

const void* register_preserver() { return reinterpret_cast<const void*>(tracelens_preserve_and_call); }

}  // namespace tracelens::platform
