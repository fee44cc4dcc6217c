#include <sys/stat.h>

#include "collector/platform/platform.h"
#include "interpose/protocol/program.h"

namespace tracelens::platform {

std::string why_untraceable(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  if ((status.st_flags & SF_RESTRICTED) != 0) {
    return "System Integrity Protection keeps libraries out of Apple's own programs, and of all that they start. Trace "
           "a build from elsewhere, and start it directly, not through /bin/sh or /usr/bin/env";
  }
  if ((status.st_mode & (S_ISUID | S_ISGID)) != 0) {
    return "it is setuid or setgid, so dyld ignores DYLD_INSERT_LIBRARIES. Trace a plain copy of it";
  }
  const protocol::ProgramKind kind = protocol::kind_of_program(AT_FDCWD, path.c_str());
  if (kind == protocol::ProgramKind::other_cpu || kind == protocol::ProgramKind::is_32_bit) {
    return "it, or its interpreter, is for another CPU. Trace it with a tracelens built for that CPU";
  }
  return "the library never started in it. dyld ignores DYLD_INSERT_LIBRARIES under the hardened runtime, and in a "
         "script that one of Apple's programs runs. Trace a copy signed with `codesign --force --sign -`, or name "
         "another interpreter";
}

}  // namespace tracelens::platform
