// Preloaded into `attach`. Its helper stops once, between sending a thread into the stub and giving that its order.
#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int accept4(int listener, struct sockaddr* peer, socklen_t* length, int flags) {
  struct sockaddr_un own = {0};
  getsockname(listener, (struct sockaddr*)&own, &(socklen_t){sizeof own});
  // The helper that detaches finds this file.
  static const char kMark[] = "has_stopped";
  if (strncmp(own.sun_path + 1, "tracelens:", strlen("tracelens:")) == 0 && symlink(kMark, kMark) == 0) raise(SIGSTOP);
  int (*next)(int, struct sockaddr*, socklen_t*, int) = dlsym(RTLD_NEXT, "accept4");
  return next(listener, peer, length, flags);
}
