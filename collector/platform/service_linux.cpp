#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <string>

#include "collector/platform/service.h"

namespace tracelens::platform {

void step_aside_in_service() {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::") || !line.ends_with(".service")) continue;
    // The second place is for systems that also mount the older kind of control groups.
    for (const char* root : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
      const std::string service = root + line.substr(3);
      if (access((service + "/cgroup.controllers").c_str(), F_OK) != 0) continue;
      // systemd removes it when the service stops.
      const std::string own = service + "/tracelens";
      mkdir(own.c_str(), 0755);
      std::ofstream(own + "/cgroup.procs") << getpid();
    }
  }
}

}  // namespace tracelens::platform
