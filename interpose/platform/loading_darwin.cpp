#include "interpose/platform/loading.h"

namespace tracelens::platform {

// dyld has an allocator of its own.
bool may_be_module_record(size_t /*bytes*/) { return false; }
bool describe_module_record(const void* /*record*/, Module& /*module*/) { return false; }

}  // namespace tracelens::platform
