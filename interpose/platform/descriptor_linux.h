// Short-lived descriptors, used through raw system calls so that no hook or cancellation point is entered.
#pragma once

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "interpose/platform/platform.h"

namespace tracelens::platform {

class Descriptor {
 public:
  explicit Descriptor(long number) : number_(static_cast<int>(number)) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() {
    const ErrnoKeeper keeper;
    if (number_ >= 0) syscall(SYS_close, number_);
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
    ready = syscall(SYS_ppoll, &wanted, 1, &timeout, nullptr, 8);
  } while (ready < 0 && errno == EINTR);
  return ready != 0;
}

}  // namespace tracelens::platform
