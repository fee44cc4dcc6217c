// usage: crash fault | abort | one-shot | restored | recovers      Checks first that it sees no handler but its own.
#include <setjmp.h>

#include "zoo.h"

BATCH(last_words)

static sigjmp_buf safe_place;

static void just_return(int unused) { (void)unused; }
static void restore_default(int number) { CHECK(signal(number, SIG_DFL) == restore_default); }
static void recover(int number) { siglongjmp(safe_place, number); }

int main(int count, char** words) {
  CHECK(count == 2);
  struct sigaction seen;
  for (int number = 1; number < 32; ++number) {
    CHECK(sigaction(number, NULL, &seen) == 0 && (seen.sa_handler == SIG_DFL || seen.sa_handler == SIG_IGN));
  }
  if (is(words[1], "one-shot")) {
    CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = just_return, .sa_flags = SA_RESETHAND}, NULL) == 0);
    CHECK(sigaction(SIGSEGV, NULL, &seen) == 0 && seen.sa_handler == just_return && !(seen.sa_flags & SA_SIGINFO));
  }
  if (is(words[1], "restored")) CHECK(signal(SIGSEGV, restore_default) == SIG_DFL);
  if (is(words[1], "recovers")) CHECK(signal(SIGSEGV, recover) == SIG_DFL);
  if (sigsetjmp(safe_place, 1) != 0) return 5;
  last_words(1000, 32, 7);
  if (is(words[1], "abort")) abort();
  int* volatile nowhere = NULL;
  return *nowhere;
}
