// Prints its pid, and then the number and value of each signal that it gets. Each line of input is an order.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void log_signal(int number, siginfo_t* info, void* context) {
  (void)context;
  char line[32];
  const int length = snprintf(line, sizeof line, "%d %d\n", number, info->si_code == SI_QUEUE ? info->si_int : 0);
  if (write(STDOUT_FILENO, line, length) != length) _exit(3);
}

int main(void) {
  struct sigaction action = {.sa_sigaction = log_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigfillset(&action.sa_mask);
  for (int number = 1; number <= SIGRTMAX; ++number) sigaction(number, &action, NULL);
  dprintf(STDOUT_FILENO, "%d\n", getpid());

  char order[32];
  while (fgets(order, sizeof order, stdin) != NULL) {
    if (strcmp(order, "leave-group\n") == 0) setpgid(0, 0);
    if (strcmp(order, "signal-group\n") == 0) kill(0, SIGUSR1);
    if (strcmp(order, "stop\n") == 0) raise(SIGSTOP);
    dprintf(STDOUT_FILENO, "done\n");
  }
}
