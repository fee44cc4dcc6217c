// Checks errno after every call. Halfway it stops the collector for a moment, so that the ring fills,
// and interrupts the waiting writer with signals.
#include "zoo.h"

static pthread_t main_thread;

static void ignore(int signal_number) { (void)signal_number; }

static void* resume_later(void* unused) {
  for (int i = 0; i < 30; ++i) {
    usleep(10000);
    pthread_kill(main_thread, SIGUSR1);
  }
  if (collector_pid()) kill(collector_pid(), SIGCONT);
  return unused;
}

SITE void watch_errno(int rounds, size_t huge) {
  for (int i = 0; i < rounds; ++i) {
    const int mark = errno = 1000 + i % 1000;
    void* block = malloc(24);
    CHECK(errno == mark);
    free(block);
    CHECK(errno == mark);
    if (i % 1000 != 0) continue;
    getpid();
    CHECK(errno == mark);
    CHECK(!malloc(huge) && errno == ENOMEM);
  }
}

int main(void) {
  printf("errno at the start: %d\n", errno);
  main_thread = pthread_self();
  CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL) == 0);
  watch_errno(1000, SIZE_MAX);
  if (collector_pid()) CHECK(kill(collector_pid(), SIGSTOP) == 0);
  pthread_t resumer = start_thread(resume_later, NULL);
  watch_errno(999000, SIZE_MAX);
  join(resumer);
}
