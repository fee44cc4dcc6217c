// Opens and closes descriptors in the way that its argument names, and then lists those that the kernel has open.
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static int make(const char* name) { return open(name, O_RDWR | O_CREAT, 0600); }

static NOINLINE void leak_file(void) { make("leaked"); }

static void files(void) {
  leak_file();
  close(make("closed"));
  fclose(fdopen(make("adopted and closed"), "r"));
  if (fdopen(make("adopted"), "r") == NULL) abort();
  fclose(fopen("closed", "r"));
  if (freopen("reopened", "w", fopen("closed", "r")) == NULL) abort();
  if (freopen(NULL, "r", fopen("other mode", "w")) == NULL) abort();
  fclose(fmemopen(NULL, 8, "w+"));
  closedir(opendir("."));
  closedir(fdopendir(open(".", O_RDONLY)));
  openat(dirfd(opendir("/dev")), "null", O_RDONLY);
  open("missing", O_RDONLY);
}

static void duplicates(void) {
  const int file = make("original");
  if (dup(file) < 0) abort();
  dup2(file, make("replaced"));
  dup2(file, file);
  dup2(-1, make("not replaced"));
  dup3(file, 20, O_CLOEXEC);
  dup2(file, STDIN_FILENO);
  fcntl(file, F_DUPFD_CLOEXEC, 30);
  fcntl(file, F_GETFL);
  for (int number = 40; number < 50; ++number) dup2(file, number);
  close_range(41, 45, 0);
  close_range(40, 46, CLOSE_RANGE_CLOEXEC);
  closefrom(47);
}

static void sockets(void) {
  const struct sockaddr_un address = {AF_UNIX, "door"};
  const int server = socket(AF_UNIX, SOCK_STREAM, 0);
  if (bind(server, (const struct sockaddr*)&address, sizeof address) != 0 || listen(server, 1) != 0) abort();
  if (connect(socket(AF_UNIX, SOCK_STREAM, 0), (const struct sockaddr*)&address, sizeof address) != 0) abort();
  accept(server, NULL, NULL);
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  if (pipe(ends) != 0) abort();
  close(ends[0]);
  pclose(popen("true", "r"));
}

static void children(void) {
  const int file = make("kept by the parent");
  if (vfork() == 0) close(file), make("the child's"), _exit(0);
  wait(NULL);
}

// As libuv does.
static void bare_closes(void) {
  make("leaked");
  syscall(SYS_close, make("closed unseen"));
  syscall(SYS_close, make("closed unseen again"));
}

static void bare_reuse(void) {
  const int file = make("replaced unseen");
  syscall(SYS_dup3, STDIN_FILENO, file, 0);
}

// The kernel frees a number at the start of a close, and this close then lingers until the server has gone.
static void* close_slowly(void* descriptor) {
  close(*(int*)descriptor);
  return NULL;
}

static void* churn(void* unused) {
  for (int round = 0; round < 20000; ++round) {
    const int file = open("/dev/null", O_RDONLY);
    if (round % 100 != 0) close(file);
  }
  return unused;
}

static void threads(void) {
  pthread_t all[4];
  for (int number = 0; number < 4; ++number) pthread_create(&all[number], NULL, churn, NULL);
  for (int number = 0; number < 4; ++number) pthread_join(all[number], NULL);
}

static void overtaken(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
  socklen_t length = sizeof address;
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(server, (struct sockaddr*)&address, length) != 0 || listen(server, 1) != 0) abort();
  getsockname(server, (struct sockaddr*)&address, &length);
  int client = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(client, (struct sockaddr*)&address, length) != 0) abort();
  static char data[65536];
  while (send(client, data, sizeof data, MSG_DONTWAIT) > 0) continue;
  setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 20}, sizeof(struct linger));
  pthread_t closer;
  pthread_create(&closer, NULL, close_slowly, &client);
  while (syscall(SYS_fcntl, client, F_GETFD) != -1) usleep(1000);
  if (make("same number") != client) abort();
  close(server);
  pthread_join(closer, NULL);
}

int main(int count, char** words) {
#define SCENARIO(name) \
  if (strcmp(words[1], #name) == 0) name()
  SCENARIO(files);
  SCENARIO(duplicates);
  SCENARIO(sockets);
  SCENARIO(children);
  SCENARIO(bare_closes);
  SCENARIO(bare_reuse);
  SCENARIO(threads);
  SCENARIO(overtaken);
  for (int number = 3; number < 1024; ++number) {
    if (syscall(SYS_fcntl, number, F_GETFD) != -1) dprintf(STDOUT_FILENO, "%d\n", number);
  }
  if (count > 2) raise(SIGKILL);
  return 0;
}
