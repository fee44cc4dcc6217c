// usage: daemon FOLDER [UID]. Detaches, and reuses the low descriptors for files that each hold one known line.
#include <fcntl.h>

#include "zoo.h"

enum { kFiles = 24 };

BATCH(before_detaching)
BATCH(in_daemon)
BATCH(in_daemons_thread)
BATCH(in_daemons_child)

static void* serve(void* unused) {
  in_daemons_thread(300, 30, 3);
  return unused;
}

int main(int argc, char** argv) {
  before_detaching(10, 10, 1);
  if (fork() != 0) return 0;
  CHECK(setsid() > 0);
  if (fork() != 0) _exit(0);

  for (int descriptor = 0; descriptor < 4096; ++descriptor) close(descriptor);
  CHECK(chdir(argv[1]) == 0);
  for (int i = 0; i < kFiles; ++i) {
    char name[16];
    snprintf(name, sizeof name, "%d", i);
    CHECK(open(name, O_RDWR | O_CREAT, 0600) == i && pwrite(i, "mine\n", 5, 0) == 5);
  }
  CHECK(chdir("/") == 0);
  if (argc > 2) CHECK(setgid(atoi(argv[2])) == 0 && setuid(atoi(argv[2])) == 0);

  in_daemon(200, 20, 2);
  join(start_thread(serve, NULL));
  pid_t child = fork();
  if (child == 0) {
    in_daemons_child(400, 40, 4);
    _exit(0);
  }
  await_exit(child, 0);
  for (int i = 0; i < kFiles; ++i) CHECK(lseek(i, 0, SEEK_CUR) == 0);
}
