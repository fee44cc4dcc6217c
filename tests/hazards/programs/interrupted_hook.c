// A fast timer interrupts a loop that is nearly always inside a hook. libc's malloc must not interrupt itself, so
// one side allocates and the other calls getpid: the argument says what the handler does. Prints both counts.
#include <setjmp.h>
#include <sys/time.h>

#include "zoo.h"

enum { kSignals = 1000 };

static volatile sig_atomic_t handled;
static int handler_allocates;
static int handler_jumps;
static sigjmp_buf back;

BATCH(afterwards)

SITE void in_handler(int signal_number) {
  if (handled == kSignals || !signal_number) return;
  handler_allocates ? free(malloc(40)) : (void)getpid();
  ++handled;
  if (handler_jumps) siglongjmp(back, 1);
}

SITE long busy(void) {
  long rounds = 0;
  for (; handled < kSignals; ++rounds) handler_allocates || handler_jumps ? (void)getpid() : free(malloc(40));
  return rounds;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  handler_allocates = is(argv[1], "malloc");
  handler_jumps = is(argv[1], "siglongjmp");
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = in_handler}, NULL);
  if (!sigsetjmp(back, 1)) setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 5000}}, NULL);
  const long rounds = busy();
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
  afterwards(100, 41, 1);
  printf("%d %ld\n", handled, rounds);
}
