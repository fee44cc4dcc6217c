#include "collector/platform/cores.h"

#include <sched.h>

#include "collector/platform/probe_linux.h"
#include "collector/platform/stat_linux.h"

namespace tracelens::platform {

void move_off_this_core(pthread_t thread) {
  // systemd's usual filter for a service kills whoever sets an affinity.
  static const bool is_safe = !has_seccomp_filter();
  cpu_set_t allowed;
  if (!is_safe || pthread_getaffinity_np(thread, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(sched_getcpu(), &others);
  if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
    pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

bool waits_for_this_core(const ProcessView& view) {
  const std::string stat = view.read("stat");
  return stat_field(stat, 3) == "R" && stat_field(stat, 39) == std::to_string(sched_getcpu());
}

}  // namespace tracelens::platform
