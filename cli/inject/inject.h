// Has a running process load the library and call it. docs/attach.md says how, and why that is safe.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace tracelens::inject {

// The public name in a value of TRACELENS_SESSION, which ends in NAME:TOKEN.
inline std::string name_in_session(std::string value) {
  value.erase(value.rfind(':'));
  return value.substr(value.rfind(':') + 1);
}

class Injector {
 public:
  Injector() = default;
  Injector(const Injector&) = delete;
  // If the process was given a copy of the library, this waits until the collector has ended and the copy is gone.
  ~Injector();

  // Throws a UserError if it is plain that the process cannot be attached to.
  static void check(int64_t pid);

  // Makes the process join a session. `dead_session` names an earlier one that it may still believe in.
  // Throws a UserError that says why not.
  void begin(int64_t pid, const std::string& session, int64_t collector, const std::string& dead_session);

  // Once the session is over, has the library put everything back now. If no thread can be borrowed soon, the library
  // does so at its next hook.
  static void end(int64_t pid, const std::string& session_name);

 private:
  [[maybe_unused]] pid_t helper_ = 0;
};

}  // namespace tracelens::inject
