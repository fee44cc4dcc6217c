// A program of one thread that is somewhere awkward when it is attached to. It says "ready", and then what happened.
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void say(const char* text) { (void)!write(STDOUT_FILENO, text, strlen(text)); }

static void await_input(void) {
  char byte;
  say("ready\n");
  say(read(STDIN_FILENO, &byte, 1) == 0 ? "ended\n" : "interrupted\n");
}

static void count_signal(int signal) { signals += signal != 0; }
static void say_handled(int signal) { (void)signal, say("handled\n"); }
static void wait_in_handler(int signal) { (void)signal, await_input(); }

// As a worker of PostgreSQL does for all its life.
static void wait_in_handler_of_idle_thread(const char* call) {
  sigset_t usr1, none;
  sigemptyset(&none);
  sigemptyset(&usr1);
  sigaddset(&usr1, SIGUSR1);
  sigprocmask(SIG_BLOCK, &usr1, NULL);
  signal(SIGUSR1, wait_in_handler);
  raise(SIGUSR1);
  if (strcmp(call, "sigprocmask") == 0) sigprocmask(SIG_SETMASK, &none, NULL);
  if (strcmp(call, "pselect") == 0) pselect(0, NULL, NULL, NULL, NULL, &none);
  say("returned\n");
}

static int wait_in_loader(struct dl_phdr_info* info, size_t size, void* data) {
  (void)info, (void)size, (void)data;
  await_input();
  return 1;
}

// Each signal must end one wait, and nothing else may.
static void answer_signals(const char* call) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
  sigaction(SIGUSR2, &(struct sigaction){.sa_handler = say_handled, .sa_flags = SA_RESTART}, NULL);
  sigset_t usr1, none;
  sigemptyset(&none);
  sigemptyset(&usr1);
  sigaddset(&usr1, SIGUSR1);
  if (strcmp(call, "sigsuspend") == 0) sigprocmask(SIG_BLOCK, &usr1, NULL);
  const int poller = epoll_create1(0);
  say("ready\n");
  for (int expected = 1;; ++expected) {
    struct epoll_event event;
    const int result = strcmp(call, "sigsuspend") == 0   ? sigsuspend(&none)
                       : strcmp(call, "epoll_wait") == 0 ? epoll_wait(poller, &event, 1, -1)
                       : strcmp(call, "poll") == 0       ? poll(NULL, 0, 1000000)
                                                         : (int)read(STDIN_FILENO, &event, 1);
    say(result == -1 && errno == EINTR && signals == expected ? "woken\n" : "FAILED\n");
  }
}

static void allocate_for_ever(void) {
  say("ready\n");
  for (void* blocks[256] = {0};;) {
    for (size_t at = 0; at < 256; ++at) {
      free(blocks[at]);
      blocks[at] = malloc(16 + at * 37);
    }
  }
}

static void copy_for_ever(void) {
  static char from[1 << 22], to[1 << 22];
  say("ready\n");
  for (;;) memcpy(to, from, sizeof to);
}

static void wait_on_small_stack(void) {
  static ucontext_t fiber, back;
  static struct { char below[4096], stack[1536]; } area;
  // Binds the functions that the fiber calls.
  say("");
  (void)!read(-1, NULL, 0);
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = area.stack, .ss_size = sizeof area.stack};
  fiber.uc_link = &back;
  makecontext(&fiber, await_input, 0);
  swapcontext(&back, &fiber);
  for (size_t at = 0; at < sizeof area.below; ++at) {
    if (area.below[at] != 0) return say("overflowed\n");
  }
  say("intact\n");
}

int main(int count, char** arguments) {
  const char* where = arguments[count - 1];
  if (strcmp(where, "handler") == 0) signal(SIGUSR1, wait_in_handler), raise(SIGUSR1);
  if (strcmp(where, "idle handler") == 0) wait_in_handler_of_idle_thread(arguments[1]);
  if (strcmp(where, "loader") == 0) dl_iterate_phdr(wait_in_loader, NULL);
  if (strcmp(where, "signals") == 0) answer_signals(arguments[1]);
  if (strcmp(where, "malloc") == 0) allocate_for_ever();
  if (strcmp(where, "memcpy") == 0) copy_for_ever();
  if (strcmp(where, "fiber") == 0) wait_on_small_stack();
  if (strcmp(where, "sleep") == 0) {
    struct timespec left = {1000, 0};
    signal(SIGUSR1, count_signal);
    say("ready\n");
    nanosleep(&(struct timespec){1000, 0}, &left);
    printf("%d %.3f\n", signals, 1000 - left.tv_sec - left.tv_nsec * 1e-9);
  }
}
