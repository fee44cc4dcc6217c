// Prints all that a program can see of a neighbour: children, signals, descriptors, threads and variables.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "zoo.h"

BATCH(work)

static void print_status(const char* field) {
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  CHECK(status);
  while (fgets(line, sizeof line, status)) {
    if (strncmp(line, field, strlen(field)) != 0) continue;
    if (is(field, "SigCgt")) {
      // Signal 33 is libc's private one, which any threaded program catches. The leak scan needs it.
      printf("SigCgt: %llx\n", strtoull(line + strlen("SigCgt:"), NULL, 16) & ~(1ULL << 32));
    } else {
      fputs(line, stdout);
    }
  }
  fclose(status);
}

int main(void) {
  const char* loader_error = dlerror();
  printf("dlerror: %s\n", loader_error ? loader_error : "none");
  work(100, 8, 1);
  CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
  const char* const fields[] = {"Threads", "SigPnd", "ShdPnd", "SigBlk", "SigIgn", "SigCgt", "Umask", "NoNewPrivs"};
  for (size_t i = 0; i < sizeof fields / sizeof *fields; ++i) print_status(fields[i]);
  for (int descriptor = 0; descriptor < 4096; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) != -1) printf("descriptor %d\n", descriptor);
  }
  for (char** variable = environ; *variable; ++variable) {
    const char* const tracers[] = {"LD_PRELOAD=", "TRACELENS_", "DOTNET_", "COMPlus_"};
    int is_tracers = 0;
    for (int i = 0; i < 4; ++i) is_tracers |= strncmp(*variable, tracers[i], strlen(tracers[i])) == 0;
    if (!is_tracers) printf("%.*s\n", (int)strcspn(*variable, "="), *variable);
  }
}
