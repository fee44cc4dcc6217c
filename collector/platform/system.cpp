#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "base/error.h"
#include "collector/platform/platform.h"

namespace tracelens::platform {

void fail(const char* what) { throw UserError(fmt::format("cannot {}: {}.", what, describe_error(errno))); }

std::string host_name() {
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return name;
}

void fill_randomly(void* bytes, size_t count) {
  if (getentropy(bytes, count) != 0) fail("get random bytes");
}

void close_standard_outputs(bool even_if_open) {
  for (const int number : {STDOUT_FILENO, STDERR_FILENO}) {
    if (!even_if_open && fcntl(number, F_GETFD) != -1) continue;
    const int null = open("/dev/null", O_RDWR);
    if (null == number) continue;
    dup2(null, number);
    close(null);
  }
}

void detach_from_parent() {
  // At the program's real-time priority, a scan would keep the program's other processes from running.
  int policy = 0;
  sched_param priority{};
  if (pthread_getschedparam(pthread_self(), &policy, &priority) == 0 && (policy == SCHED_FIFO || policy == SCHED_RR)) {
    priority.sched_priority = sched_get_priority_min(SCHED_OTHER);
    pthread_setschedparam(pthread_self(), SCHED_OTHER, &priority);
  }
  close_from(STDERR_FILENO + 1);
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

void reserve_descriptors() {
  constexpr long kEnough = 16384;
  const Descriptor highest(fcntl(STDIN_FILENO, F_DUPFD, std::min(sysconf(_SC_OPEN_MAX), kEnough) - 1));
}

std::string describe_file_version(const Descriptor& file) {
  struct stat status {};
  fstat(file.get(), &status);
  const timespec time = modification_time(status);
  return fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size, time.tv_sec, time.tv_nsec);
}

Mapping::Mapping(const SharedFile& file, size_t offset, size_t bytes) : bytes_(bytes) {
  if (offset + bytes > file.size)
    throw UserError("cannot create shared memory: the limit on file size is too low. Raise `ulimit -f`.");
  start_ = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor.get(), static_cast<off_t>(offset));
  if (start_ == MAP_FAILED) fail("map shared memory");
}

Mapping::~Mapping() { munmap(start_, bytes_); }

}  // namespace tracelens::platform
