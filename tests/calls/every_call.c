// Calls each watched function so that it succeeds, and prints its name, its result and the bytes that it moved.
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// By name, so that headers cannot turn one twin into another.
#define CALL(name, type, bytes, ...) note(name, (type)((long (*)(long, ...))find(name))(__VA_ARGS__), bytes)
#define INT(name, ...) CALL(name, int, 0, __VA_ARGS__)
#define LONG(name, ...) CALL(name, long, 0, __VA_ARGS__)
#define MOVE(name, bytes, ...) CALL(name, long, bytes, __VA_ARGS__)
#define EACH(...) for (const char** name = (const char*[]){__VA_ARGS__, NULL}; *name != NULL; ++name)

#ifdef __x86_64__
#define STAT_VERSION 1
#else
#define STAT_VERSION 0
#endif

static char data[1024];
static struct iovec parts[] = {{data, 3}, {data, 4}};

static void* find(const char* name) { return dlsym(RTLD_DEFAULT, name); }

static long note(const char* name, long result, long bytes) {
  printf("%s %ld %ld\n", name, result, bytes);
  return result;
}

static void* do_nothing(void* argument) { return argument; }

static void identity_and_process(void) {
  EACH("getpid", "getppid", "gettid", "getuid", "geteuid", "getgid", "getegid", "getpgrp", "getpgid", "getsid") {
    INT(*name, 0);
  }
  INT("getgroups", 0, NULL);
  EACH("getresuid", "getresgid") INT(*name, (long)data, data + 8, data + 16);
  EACH("pipe", "pipe2") INT(*name, (long)data, 0);
  INT("setpgid", 0, INT("getpgid", 0));
  // In a session of its own, the program can signal nobody else.
  const long self = INT("setsid", 0);
  EACH("kill", "killpg") INT(*name, self, 0);
}

static void opening(void) {
  EACH("creat", "creat64") INT(*name, (long)"file", 0600);
  EACH("open", "open64", "__open_2", "__open64_2") INT(*name, (long)"file", O_RDONLY);
  EACH("openat", "openat64", "__openat_2", "__openat64_2") INT(*name, AT_FDCWD, "file", O_RDONLY);
  EACH("mkstemp", "mkstemp64", "mkostemp", "mkostemp64") INT(*name, (long)strcpy(data, "tempXXXXXX"), 0);
  EACH("tmpfile", "tmpfile64") INT("fclose", LONG(*name, 0));
  EACH("freopen", "freopen64") LONG(*name, (long)"file", "r", LONG("fopen64", (long)"file", "r"));
  INT("closedir", LONG("opendir", (long)"."));
  LONG("fdopendir", INT("open", (long)".", O_RDONLY));
  LONG("fdopen", INT("dup", 0), "r");
  INT("memfd_create", (long)"memory", 0);
  EACH("eventfd", "epoll_create1", "timerfd_create", "inotify_init", "inotify_init1") INT(*name, 0, 0);
  INT("epoll_create", 1);
  EACH("dup2", "dup3") INT(*name, 0, 200, 0);
  EACH("fcntl", "fcntl64") INT(*name, 0, F_DUPFD, 200);
  INT("close", 200);
  INT("close_range", 201, 201, 0);
  ((void (*)(int))find("closefrom"))(202), note("closefrom", 0, 0);
}

static void transfers(void) {
  const int file = INT("open", (long)"file", O_RDWR);
  const int copy = INT("creat", (long)"copy", 0600);
  MOVE("write", 1000, file, data, 1000L);
  EACH("pwrite", "pwrite64") MOVE(*name, 5, file, data, 5L, 0L);
  EACH("writev", "pwritev", "pwritev64", "pwritev2", "pwritev64v2") MOVE(*name, 7, file, parts, 2, 0L, 0);
  EACH("lseek", "lseek64") LONG(*name, file, 10L, SEEK_SET);
  EACH("read", "__read_chk") MOVE(*name, 9, file, data, 9L, sizeof data);
  EACH("pread", "pread64", "__pread_chk", "__pread64_chk") MOVE(*name, 8, file, data, 8L, 0L, sizeof data);
  EACH("readv", "preadv", "preadv64", "preadv2", "preadv64v2") MOVE(*name, 7, file, parts, 2, 0L, 0);
  EACH("sendfile", "sendfile64") MOVE(*name, 11, copy, file, NULL, 11L);
  MOVE("copy_file_range", 12, file, NULL, copy, NULL, 12L, 0);
  int ends[2];
  INT("pipe", (long)ends);
  MOVE("splice", 13, file, NULL, ends[1], NULL, 13L, 0);
  const long stream = LONG("fopen", (long)"file", "r+");
  EACH("fread", "fread_unlocked") MOVE(*name, 12, (long)data, 4L, 3L, stream);
  EACH("__fread_chk", "__fread_unlocked_chk") MOVE(*name, 12, (long)data, sizeof data, 4L, 3L, stream);
  EACH("fwrite", "fwrite_unlocked") MOVE(*name, 10, (long)data, 2L, 5L, stream);
  INT("fflush", stream);
  EACH("fsync", "fdatasync") INT(*name, file);
  EACH("ftruncate", "ftruncate64") INT(*name, file, 1L << 33);
  INT("flock", file, LOCK_SH);
}

static void names(void) {
  EACH("stat", "stat64", "lstat", "lstat64") INT(*name, (long)"file", data);
  EACH("__xstat", "__xstat64", "__lxstat", "__lxstat64") INT(*name, STAT_VERSION, "file", data);
  EACH("fstat", "fstat64") INT(*name, 0, data);
  EACH("__fxstat", "__fxstat64") INT(*name, STAT_VERSION, 0, data);
  EACH("fstatat", "fstatat64") INT(*name, AT_FDCWD, "file", data, 0);
  EACH("__fxstatat", "__fxstatat64") INT(*name, STAT_VERSION, AT_FDCWD, "file", data, 0);
  INT("statx", AT_FDCWD, "file", 0, STATX_SIZE, data);
  INT("access", (long)"file", R_OK);
  INT("faccessat", AT_FDCWD, "file", R_OK, 0);
  EACH("readlink", "__readlink_chk") LONG(*name, (long)"/proc/self", data, 99L, sizeof data);
  EACH("readlinkat", "__readlinkat_chk") LONG(*name, AT_FDCWD, "/proc/self", data, 99L, sizeof data);
  INT("mkdir", (long)"a", 0700);
  INT("rename", (long)"a", "b");
  EACH("renameat", "renameat2") INT(*name, AT_FDCWD, "b", AT_FDCWD, "b", 0);
  INT("rmdir", (long)"b");
  INT("mkdirat", AT_FDCWD, "c", 0700);
  INT("remove", (long)"c");
  INT("unlink", (long)"file");
  INT("unlinkat", AT_FDCWD, "copy", 0);
  INT("chdir", (long)".");
}

static void network(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
  socklen_t length = sizeof address;
  const int server = INT("socket", AF_INET, SOCK_STREAM, 0);
  INT("bind", server, &address, length);
  INT("listen", server, 4);
  getsockname(server, (struct sockaddr*)&address, &length);
  EACH("accept", "accept4") {
    INT("connect", INT("socket", AF_INET, SOCK_STREAM, 0), &address, length);
    INT("shutdown", INT(*name, server, NULL, NULL, 0), SHUT_RDWR);
  }
  struct addrinfo* found = NULL;
  INT("getaddrinfo", (long)"127.0.0.1", "80", &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found);
  INT("getnameinfo", (long)&address, length, data, 99, data + 99, 99, NI_NUMERICHOST | NI_NUMERICSERV);

  int ends[2];
  INT("socketpair", AF_UNIX, SOCK_DGRAM, 0, ends);
  struct mmsghdr messages[] = {{{.msg_iov = parts, .msg_iovlen = 2}, 0}, {{.msg_iov = parts, .msg_iovlen = 1}, 0}};
  EACH("send", "send", "sendto", "sendto", "send", "send") MOVE(*name, 20, ends[0], data, 20L, 0, NULL, 0);
  MOVE("recv", 0, ends[1], data, 99L, MSG_PEEK);
  MOVE("recv", 6, ends[1], data, 6L, MSG_TRUNC);
  MOVE("recvmsg", 7, ends[1], messages, MSG_TRUNC);
  EACH("recv", "recvfrom") MOVE(*name, 20, ends[1], data, 99L, 0, NULL, NULL);
  MOVE("__recv_chk", 20, ends[1], data, 99L, sizeof data, 0);
  MOVE("__recvfrom_chk", 20, ends[1], data, 99L, sizeof data, 0, &address, &length);
  MOVE("sendmsg", 7, ends[0], messages, 0);
  MOVE("recvmsg", 7, ends[1], messages, 0);
  CALL("sendmmsg", int, 10, ends[0], messages, 2, 0);
  CALL("recvmmsg", int, 10, ends[1], messages, 2, 0, NULL);
}

int main(void) {
  identity_and_process();
  opening();
  transfers();
  names();
  network();
  pthread_t thread;
  INT("pthread_create", (long)&thread, NULL, do_nothing, NULL);
  pthread_join(thread, NULL);
  INT("dlclose", LONG("dlopen", (long)"libm.so.6", RTLD_NOW));
  LONG("dlmopen", LM_ID_BASE, "libm.so.6", RTLD_NOW);
  INT("pclose", (long)popen("exit 3", "r"));
  const pid_t child = vfork();
  if (child == 0) _exit(0);
  note("vfork", child, 0);
  INT("waitid", P_PID, child, data, WEXITED);
  return 0;
}
