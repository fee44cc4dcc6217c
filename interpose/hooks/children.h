// What the hooks on a process's life share.
#pragma once

#include <sys/types.h>

#include "interpose/unwind/rule.h"

namespace tracelens {

// Keeps the collector alive for a child that may outlive this process before it has joined.
void expect_children(int count);

void report_child_status(const unwind::Cursor& caller, pid_t child, int status);

// Says that the process is exiting, and waits while the collector looks at it. Events after this are still recorded.
void finish_process(int status);

}  // namespace tracelens
