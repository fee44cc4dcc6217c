// A thread is held up in the middle of malloc's hook, for so long that the main thread stops stamping its events. Its
// block then goes to the main thread while the collector is paused, at times halfway through reading the rings' heads.
#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "zoo.h"

enum { kIdleThreads = 1500, kRounds = 60, kPageBytes = 4096 };

BATCH(keep_busy)

static sem_t idle, begin, held_up, resume, handed_over;
static void* block;
static void* outer_page;

static void* stay_idle(void* unused) {
  keep_busy(1, 1, 0);
  sem_post(&idle);
  pause();
  return unused;
}

static void on_fault(int signal) {
  (void)signal;
  sem_post(&held_up);
  sem_wait(&resume);
  // Bare system calls, here and below: a traced one would be an event of its own.
  CHECK(syscall(SYS_mprotect, outer_page, kPageBytes, PROT_READ | PROT_WRITE) == 0);
}

// The unwinder faults when it reads the return address of this function.
SITE void hand_over(int hold_up) {
  volatile char distance[3 * kPageBytes];
  distance[0] = 0;
  outer_page = (void*)(((uintptr_t)__builtin_frame_address(0) + sizeof(void*)) / kPageBytes * kPageBytes);
  CHECK(!hold_up || syscall(SYS_mprotect, outer_page, kPageBytes, PROT_NONE) == 0);
  block = malloc(40 + distance[0]);
}

static void* produce(void* unused) {
  for (int round = 0; round <= kRounds; ++round) {
    sem_wait(&begin);
    hand_over(round > 0);
    sem_post(&handed_over);
  }
  return unused;
}

static long now_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

// Tries to catch it outside a system call, where it mostly reads heads.
static void pause_at_work(pid_t collector) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/syscall", collector);
  for (int tries = 0;; ++tries) {
    // Asleep, this thread would wake on the collector's own core, once that is idle.
    for (const long until = now_us() + 100 + random() % 1200; now_us() < until;) continue;
    syscall(SYS_kill, collector, SIGSTOP);
    usleep(100);
    char call = 0;
    const long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    syscall(SYS_read, file, &call, 1), syscall(SYS_close, file);
    if (call == '-' || tries == 60) return;
    syscall(SYS_kill, collector, SIGCONT);
  }
}

int main(void) {
  const pid_t collector = collector_pid();
  CHECK(collector > 0);
  signal(SIGSEGV, on_fault);
  sem_t* const all[] = {&idle, &begin, &held_up, &resume, &handed_over};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i) CHECK(sem_init(all[i], 0, 0) == 0);
  for (int i = 0; i < kIdleThreads; ++i) start_thread(stay_idle, NULL), sem_wait(&idle);
  const pthread_t producer = start_thread(produce, NULL);
  sem_post(&begin), sem_wait(&handed_over), free(block);

  for (int round = 0; round < kRounds; ++round) {
    sem_post(&begin), sem_wait(&held_up);
    keep_busy(150, 10, 0);
    pause_at_work(collector);
    sem_post(&resume), sem_wait(&handed_over), free(block);
    kill(collector, SIGCONT);
    usleep(200);
  }
  join(producer);
}
