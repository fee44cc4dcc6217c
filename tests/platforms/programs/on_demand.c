// Prints its pid, and allocates for each byte of input. SIGUSR1 makes it print how many interrupts it has got.
// With an argument, it allocates around a vfork instead. It uses POSIX alone.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) void on_demand(void) {
  for (int i = 0; i < 100; ++i) free(malloc(10));
}

__attribute__((noinline)) void in_child(void) {
  for (int i = 0; i < 100; ++i) free(malloc(20));
}

static void on_signal(int number) {
  static char count[] = "0\n";
  if (number == SIGINT) ++count[0];
  if (number == SIGUSR1 && write(STDOUT_FILENO, count, 2) != 2) _exit(3);
}

static int around_vfork(void) {
  on_demand();
  if (vfork() == 0) {
    in_child();
    _exit(0);
  }
  int status = 1;
  wait(&status);
  on_demand();
  return status != 0;
}

int main(int count, char** words) {
  (void)words;
  if (count > 1) return around_vfork();
  struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
  sigfillset(&action.sa_mask);
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGUSR1, &action, NULL);
  dprintf(STDOUT_FILENO, "%d\n", getpid());
  for (char byte = 0; read(STDIN_FILENO, &byte, 1) == 1;) {
    on_demand();
    dprintf(STDOUT_FILENO, "done\n");
  }
}
