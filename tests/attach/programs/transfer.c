// usage: transfer CALL DESCRIPTOR [signal-stack]
// Moves 4 MiB with one call, in the first thread. It prints the count, and whether what it received is right.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { kBytes = 4 << 20, kPeriod = 251 };
static unsigned char bytes[kBytes];

static void* do_nothing(void* unused) { return unused; }

int main(int count, char** arguments) {
  const char* call = arguments[1];
  const int socket = atoi(arguments[2]);
  static char signal_stack[1 << 17];
  if (count > 3) sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, do_nothing, NULL);
  pthread_join(thread, NULL);
  const int receives = strncmp(call, "recv", 4) == 0;
  for (size_t at = 0; at < kBytes && !receives; ++at) bytes[at] = at % kPeriod;
  const size_t sizes[] = {0, 7, 1 << 20, 0, 1, 100, 1 << 20, (2 << 20) - 108, 0};
  struct iovec parts[sizeof sizes / sizeof *sizes];
  struct msghdr message = {.msg_iov = parts, .msg_iovlen = sizeof parts / sizeof *parts};
  for (size_t number = 0, at = 0; number < message.msg_iovlen; at += sizes[number++]) {
    parts[number] = (struct iovec){bytes + at, sizes[number]};
  }
  puts("ready");
  fflush(stdout);
  const ssize_t moved = strcmp(call, "write") == 0     ? write(socket, bytes, kBytes)
                        : strcmp(call, "writev") == 0  ? writev(socket, parts, message.msg_iovlen)
                        : strcmp(call, "send") == 0    ? send(socket, bytes, kBytes, MSG_NOSIGNAL)
                        : strcmp(call, "sendmsg") == 0 ? sendmsg(socket, &message, MSG_NOSIGNAL)
                        : strcmp(call, "recv") == 0    ? recv(socket, bytes, kBytes, MSG_WAITALL)
                                                       : recvmsg(socket, &message, MSG_WAITALL);
  size_t right = 0;
  while (right < kBytes && bytes[right] == right % kPeriod) ++right;
  printf("%zd %zu\n", moved, right);
}
