#include "interpose/runtime/managed.h"

void tracelens::runtime::module_seen(const char* /*path*/) {}
