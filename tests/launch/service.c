// A service for systemd. Its first argument is how it starts; it logs what happens to it in the file of the second.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static int log_file;

static void notify_from_child(void) {
  if (fork() == 0) {
    sd_notify(0, "STATUS=from a child");
    sd_notify_barrier(0, 10000000);
    _exit(0);
  }
  wait(NULL);
}

static void hand_over_to_child(void) {
  int ends[2];
  char byte;
  if (pipe(ends) != 0) abort();
  const pid_t child = fork();
  if (child != 0) {
    sd_notifyf(0, "MAINPID=%d", child);
    sd_notify_barrier(0, 10000000);
    exit(0);
  }
  close(ends[1]);
  if (read(ends[0], &byte, 1) != 0) abort();
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const char* way = arguments[1];
  log_file = open(arguments[2], O_WRONLY | O_CREAT | O_APPEND, 0666);
  sigset_t handled;
  sigemptyset(&handled);
  sigaddset(&handled, SIGHUP);
  if (strcmp(way, "default-stop") != 0) sigaddset(&handled, SIGTERM);
  sigprocmask(SIG_BLOCK, &handled, NULL);

  dprintf(log_file, "sockets %d, watchdog %d\n", sd_listen_fds(0), sd_watchdog_enabled(0, NULL));
  if (strcmp(way, "fork") == 0 && daemon(0, 0) != 0) return 3;
  if (strcmp(way, "hand-over") == 0) hand_over_to_child();
  sd_notify(0, "STATUS=from the main process");
  if (strcmp(way, "child") == 0) notify_from_child();
  if (strcmp(way, "store") == 0) sd_pid_notify_with_fds(0, 0, "FDSTORE=1\nFDPOLL=0", &log_file, 1);
  sd_notify(0, "READY=1");

  while (sigwaitinfo(&handled, NULL) != SIGTERM) dprintf(log_file, "reload\n");
  // The shutdown takes longer than `run` ever holds a signal back.
  const struct timespec shutdown = {.tv_nsec = 400000000};
  dprintf(log_file, sigtimedwait(&handled, NULL, &shutdown) < 0 ? "saved\n" : "forced\n");
  return 0;
}
