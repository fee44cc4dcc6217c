// What the workloads share. With -DPLUGIN one is a library for host.c.
#pragma once

#include "../../hazards/programs/zoo.h"

#ifdef __cplusplus
#define EXPORTED extern "C" __attribute__((visibility("default")))
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

#ifdef PLUGIN
#define WORKLOAD(function) \
  EXPORTED void run_plugin(void) { function(); }
#else
#define WORKLOAD(function) \
  int main(void) { function(); }
#endif

// Overwrites the dead frames, whose stale addresses would hide leaks.
SITE void scrub_stack(void) {
  volatile char junk[16384];
  for (size_t at = 0; at < sizeof junk; ++at) junk[at] = 0;
}
