// Calls that a careless hook would disturb or misread. The argument names the kind.
#include <arpa/inet.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHOW(call) (errno = EDOM, show(#call, (long)(call)))

static void show(const char* what, long result) { printf("%s: %ld, errno %d\n", what, result, errno); }

static void bad_pointers(void) {
  char* const page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(page + 4096, 4096, PROT_NONE);
  void* volatile bad = page + 4096;
  void* volatile unended = memset(page + 4092, 'x', 4);
  void* volatile null = NULL;
  const int sock = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
  struct stat status;
  SHOW(open(bad, O_RDONLY));
  SHOW(open(unended, O_RDONLY));
  SHOW(stat(null, &status));
  SHOW(rename(bad, unended));
  SHOW(pipe(bad));
  SHOW(connect(sock, bad, 16));
  SHOW(connect(sock, unended, 16));
  SHOW(bind(sock, unended, 1 << 30));
  SHOW(accept(sock, unended, bad));
  SHOW(sendmsg(sock, bad, 0));
  SHOW(sendmsg(sock, &(struct msghdr){.msg_name = bad, .msg_namelen = 16}, 0));
  SHOW(recvmsg(sock, bad, 0));
  SHOW(recvfrom(sock, page, 1, 0, bad, bad));
  SHOW(closedir(null));
  SHOW(fclose(fmemopen(NULL, 8, "w+")));
  SHOW(close(sock));
}

static void arguments(void) {
  close(open("new\033file", O_WRONLY | O_CREAT, 0640));
  open("missing", O_RDONLY, 0777);
  static char path[2000];
  access(memset(path, 'x', sizeof path - 1), F_OK);

  const struct sockaddr_un local = {AF_UNIX, "\0abstract"};
  const struct sockaddr_in6 six = {AF_INET6, htons(443), 0, IN6ADDR_LOOPBACK_INIT, 0};
  if (connect(-1, (const struct sockaddr*)&local, 11) == 0 ||
      connect(-1, (const struct sockaddr*)&six, sizeof six) == 0) {
    abort();
  }

  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
  struct sockaddr* const generic = (struct sockaddr*)&address;
  socklen_t length = sizeof address;
  const int sock = socket(AF_INET, SOCK_DGRAM, 0);
  if (bind(sock, generic, length) != 0 || getsockname(sock, generic, &length) != 0) abort();
  printf("%d\n", ntohs(address.sin_port));
  char text[] = "a secret";
  struct msghdr message = {generic, length, &(struct iovec){text, 8}, 1, NULL, 0, 0};
  sendmsg(sock, &message, 0), recvmsg(sock, &message, 0);
  sendto(sock, text, 8, 0, generic, length), recvfrom(sock, text, 8, 0, generic, &length);
  length = 4;  // Too short for the address, whose rest is then not the sender's.
  sendmsg(sock, &message, 0), recvfrom(sock, text, 8, 0, generic, &length);

  struct addrinfo* found = NULL;
  getaddrinfo("no number", NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found);
  if (fread(text, 1, 8, fopen("/dev/null", "r")) + fread(text, 1, 8, fopen(".", "r")) != 0) abort();
}

static int ends[2];
static int server;
static int cleanups;

static void clean_up(void* unused) { cleanups += unused == NULL; }

static void* block(void* how) {
  char byte = 0;
  struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1};
  pthread_cleanup_push(clean_up, NULL);
  if (strcmp(how, "read") == 0 && read(ends[0], &byte, 1) != 0) abort();
  if (strcmp(how, "recvmsg") == 0) recvmsg(ends[0], &message, 0);
  if (strcmp(how, "accept") == 0) accept(server, NULL, NULL);
  if (strcmp(how, "open") == 0) open("fifo", O_RDONLY);
  if (strcmp(how, "fread") == 0 && fread(&byte, 1, 1, fdopen(ends[0], "r")) != 0) abort();
  pthread_cleanup_pop(0);
  return NULL;
}

static void cancellation(void) {
  const struct sockaddr_un address = {AF_UNIX, "door"};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  unlink("door"), mkfifo("fifo", 0600);
  server = socket(AF_UNIX, SOCK_STREAM, 0);
  if (bind(server, (const struct sockaddr*)&address, sizeof address) != 0 || listen(server, 1) != 0) abort();
  char* const ways[] = {"read", "recvmsg", "accept", "open", "fread"};
  int cancelled = 0;
  for (int number = 0; number < 10; ++number) {
    pthread_t thread;
    void* result = NULL;
    pthread_create(&thread, NULL, block, ways[number / 2]);
    if (number % 2 == 0) usleep(20000);
    pthread_cancel(thread), pthread_join(thread, &result);
    cancelled += result == PTHREAD_CANCELED;
  }
  printf("%d cancelled, %d cleaned up\n", cancelled, cleanups);
}

// Only this program's RUNPATH leads to the plug-in.
static void loader(void) {
  for (int round = 0; round < 2; ++round) {
    printf("%d", dlopen("libplugin.so", RTLD_NOW) != NULL);
    printf("%d", dlmopen(LM_ID_NEWLM, "libplugin.so", RTLD_NOW) != NULL);
    printf("%d", dlopen("libabsent.so", RTLD_NOW) != NULL);
    printf("%d\n", strstr(dlerror(), "libabsent.so") != NULL);
  }
}

static void vforks(void) {
  volatile int sum = 0;
  for (volatile int round = 0; round < 5; ++round) {
    const pid_t child = vfork();
    if (child == 0) execl("/bin/sh", "sh", "-c", "exit 3", NULL), _exit(1);
    int status = 0;
    waitpid(child, &status, 0);
    sum += WEXITSTATUS(status);
  }
  printf("%d\n", sum);
}

static void slow_read(void) {
  FILE* child = popen("sleep 0.2; echo", "r");
  char byte = 0;
  for (volatile int round = 0; round < 2; ++round) printf("%zd\n", read(fileno(child), &byte, 1));
  pclose(child);
}

int main(int count, char** words) {
#define SCENARIO(name) \
  if (count > 1 && strcmp(words[1], #name) == 0) name()
  SCENARIO(bad_pointers);
  SCENARIO(arguments);
  SCENARIO(cancellation);
  SCENARIO(loader);
  SCENARIO(vforks);
  SCENARIO(slow_read);
  return 0;
}
