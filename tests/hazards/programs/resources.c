// usage: resources locked FLAGS | threads COUNT | real-time
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "zoo.h"

BATCH(work)

static sem_t has_worked;
static volatile int is_done;

static long kilobytes(const char* label) {
  char line[256];
  long value = -1;
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) {
    if (strncmp(line, label, strlen(label)) == 0) value = atol(line + strlen(label));
  }
  fclose(status);
  return value;
}

static void* work_once(void* unused) {
  work(1, 32, 0);
  return unused;
}

static void* work_and_stay(void* unused) {
  work_once(unused);
  sem_post(&has_worked);
  while (!is_done) pause();
  return unused;
}

static pthread_t start_small_thread(void* (*run)(void*)) {
  pthread_attr_t small;
  pthread_t thread;
  CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 65536) == 0);
  CHECK(pthread_create(&thread, &small, run, NULL) == 0);
  return thread;
}

static void lock_memory(int flags) {
  static char secret[8192];
  CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){4 << 20, 4 << 20}) == 0);
  CHECK(getuid() != 0 || setuid(65534) == 0);
  CHECK(mlockall(flags) == 0);
  unsigned char is_resident = 0;
  CHECK(mincore((void*)((uintptr_t)(secret + 4096) & -4096UL), 4096, &is_resident) == 0 && (is_resident & 1));
  const long locked = kilobytes("VmLck:");
  CHECK(locked > 2000 && locked < 3500);
  work(1, 512 << 10, 1);
  CHECK((kilobytes("VmLck:") >= locked + 512) == ((flags & MCL_FUTURE) != 0));
  // And what does not fit untraced does not fit traced.
  CHECK(munlockall() == 0 && malloc(8 << 20) && mlockall(flags) == -1 && errno == ENOMEM);
}

static void* be_urgent(void* unused) {
  CHECK(pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){20}) == 0);
  for (int i = 0; i < 1500; ++i) {
    usleep(300);
    join(start_small_thread(work_once));
  }
  is_done = 1;
  return unused;
}

static void run_in_real_time(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
  // A thread that spins for a second is killed, and does not hang the machine.
  CHECK(setrlimit(RLIMIT_RTTIME, &(struct rlimit){1000000, 1000000}) == 0);
  CHECK(pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){10}) == 0);
  const pthread_t urgent = start_small_thread(be_urgent);
  while (!is_done) {
    usleep(50);
    join(start_small_thread(work_once));
  }
  join(urgent);
}

int main(int count, char** words) {
  CHECK(count > 1 && sem_init(&has_worked, 0, 0) == 0);
  if (is(words[1], "locked")) lock_memory(atoi(words[2]));
  if (is(words[1], "real-time")) run_in_real_time();
  if (!is(words[1], "threads")) return 0;
  for (int left = atoi(words[2]); left > 0; --left) {
    start_small_thread(work_and_stay);
    sem_wait(&has_worked);
  }
  int mappings = 0;
  FILE* maps = fopen("/proc/self/maps", "r");
  for (int letter; (letter = fgetc(maps)) != EOF;) mappings += letter == '\n';
  printf("%d\n", mappings);
  return 0;
}
