#include "collector/platform/thread.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "collector/platform/cores.h"

namespace tracelens::platform {

Thread::Thread(std::function<void()> work, size_t stack_bytes) : work_(std::move(work)) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  const auto start = [](void* self) noexcept -> void* {
    static_cast<Thread*>(self)->work_();
    return nullptr;
  };
  const int error = pthread_create(&thread_, &attributes, start, this);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    throw UserError("the collector cannot start a thread: " + describe_error(error) +
                    ". Raise `ulimit -u` or `ulimit -v`, or the container's limit on processes.");
  }
}

void Thread::move_to_other_core() const { move_off_this_core(thread_); }

Thread::~Thread() { pthread_join(thread_, nullptr); }

}  // namespace tracelens::platform
