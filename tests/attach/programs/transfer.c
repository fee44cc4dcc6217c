// usage: transfer CALL DESCRIPTOR [signal-stack]
// Moves 4 MiB with one call, in the first thread. It prints the count, and whether what it received is right.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { kBytes = 4 << 20, kPeriod = 251 };
static unsigned char bytes[kBytes];

static void* do_nothing(void* unused) { return unused; }

static ssize_t send_from_file(int socket) {
  const int file = memfd_create("bytes", 0);
  off_t offset = 0;
  return write(file, bytes, kBytes) == kBytes ? sendfile(socket, file, &offset, 2 * kBytes) : -1;
}

// A pipe may hold only 1 MiB. Each call asks for more than there is, and must move just all that there is.
static ssize_t splice_from_pipe(int socket) {
  enum { kPiece = 1 << 20 };
  int ends[2];
  if (pipe(ends) != 0 || fcntl(ends[1], F_SETPIPE_SZ, kPiece) < 0) return -1;
  for (size_t at = 0; at < kBytes; at += kPiece) {
    if (write(ends[1], bytes + at, kPiece) != kPiece || splice(ends[0], NULL, socket, NULL, kBytes, 0) != kPiece)
      return -1;
  }
  return kBytes;
}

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
  const ssize_t moved = strcmp(call, "write") == 0      ? write(socket, bytes, kBytes)
                        : strcmp(call, "writev") == 0   ? writev(socket, parts, message.msg_iovlen)
                        : strcmp(call, "pwritev2") == 0 ? pwritev2(socket, parts, message.msg_iovlen, -1, 0)
                        : strcmp(call, "send") == 0     ? send(socket, bytes, kBytes, MSG_NOSIGNAL)
                        : strcmp(call, "sendmsg") == 0  ? sendmsg(socket, &message, MSG_NOSIGNAL)
                        : strcmp(call, "sendfile") == 0 ? send_from_file(socket)
                        : strcmp(call, "splice") == 0   ? splice_from_pipe(socket)
                        : strcmp(call, "recv") == 0     ? recv(socket, bytes, kBytes, MSG_WAITALL)
                                                        : recvmsg(socket, &message, MSG_WAITALL);
  size_t right = 0;
  while (right < kBytes && bytes[right] == right % kPeriod) ++right;
  printf("%zd %zu\n", moved, right);
}
