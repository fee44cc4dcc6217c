#pragma once

#include "interpose/platform/loader.h"

namespace tracelens::platform {

// Whether the loader might be allocating its record of a new module.
bool may_be_module_record(size_t bytes);
// False if the block is no such record, or its module is not mapped yet.
bool describe_module_record(const void* record, Module& module);

}  // namespace tracelens::platform
