// Short-lived descriptors, used through raw system calls so that no hook or cancellation point is entered.
#pragma once

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "interpose/platform/platform.h"
#include "interpose/platform/system_calls_linux.h"

namespace tracelens::platform {

class Descriptor {
 public:
  explicit Descriptor(long number) : number_(static_cast<int>(number)) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() {
    const ErrnoKeeper keeper;
    if (number_ >= 0) system_call(SYS_close, number_);
  }
  operator int() const { return number_; }

 private:
  int number_;
};

inline bool is_readable_within(int descriptor, long milliseconds) {
  pollfd wanted{descriptor, POLLIN, 0};
  timespec timeout{milliseconds / 1000, milliseconds % 1000 * 1'000'000};
  long ready = 0;
  do {
    ready = system_call(SYS_ppoll, &wanted, 1, &timeout, nullptr, 8);
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

// Calls `visit` with each line, cut to some hundred bytes. A NUL follows it.
template <class Visit>
void for_each_line(int descriptor, Visit visit) {
  char line[160];
  size_t length = 0;
  char buffer[2048];
  for (long got = 0; descriptor >= 0 && (got = system_call(SYS_read, descriptor, buffer, sizeof buffer)) > 0;) {
    for (const char letter : std::string_view(buffer, got)) {
      if (letter == '\n') {
        line[length] = '\0';
        visit(std::string_view(line, std::exchange(length, 0)));
      } else if (length + 1 < sizeof line) {
        line[length++] = letter;
      }
    }
  }
}

}  // namespace tracelens::platform
