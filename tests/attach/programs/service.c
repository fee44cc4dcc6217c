// Does what each line of its standard input says, and answers "done". It has a heap before anyone attaches.
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
extern char** environ;
enum { kRequests = 100 };

struct Entry {
  struct Entry* next;
  char* text;
};
struct Cache {
  long hits;
  struct Entry* entries;
  void (*release)(void*);
};
struct Cache* g_cache;
void* g_old_blocks[kRequests];

NOINLINE static void lose(size_t bytes) { memset(malloc(bytes), 1, bytes); }

NOINLINE static void leak_requests(void) {
  for (int number = 0; number < kRequests; ++number) lose(48);
}

// Only a block from before the attach points to these.
NOINLINE static void fill_cache(void) {
  for (int number = 0; number < kRequests; ++number) {
    struct Entry* entry = malloc(sizeof *entry);
    *entry = (struct Entry){g_cache->entries, calloc(1, 1000)};
    g_cache->entries = entry;
  }
}

NOINLINE static void churn(void) {
  for (int number = 0; number < kRequests; ++number) {
    char* text = NULL;
    if (asprintf(&text, "%d", number) < 0) abort();
    free(text);
    g_old_blocks[number] = realloc(g_old_blocks[number], 5000);
    free(g_old_blocks[number]);
    g_old_blocks[number] = NULL;
  }
}

// Through a copy of the function's address that is older than the attach.
NOINLINE static void free_by_saved_pointer(void) {
  void* blocks[kRequests];
  for (int number = 0; number < kRequests; ++number) blocks[number] = malloc(72);
  for (int number = 0; number < kRequests; ++number) g_cache->release(blocks[number]);
  explicit_bzero(blocks, sizeof blocks);
}

NOINLINE static void leak_in_libc(void) { (void)!strdup("twenty-three characters"); }

NOINLINE static void leak_in_plugin(const char* path) {
  char* (*copy)(const char*) = dlsym(dlopen(path, RTLD_LAZY), "plugin_copy");
  copy("0123456789");
}

NOINLINE static void wipe_stack(void) {
  char area[16384];
  explicit_bzero(area, sizeof area);
}

static void start_children(char* self) {
  pid_t child = fork();
  if (child == 0) {
    lose(333);
    wipe_stack();
    _exit(0);
  }
  waitpid(child, NULL, 0);
  posix_spawn(&child, self, NULL, NULL, (char*[]){self, "child", NULL}, environ);
  waitpid(child, NULL, 0);
}

static void say_goodbye(int status, void* text) { printf("%s %d\n", (char*)text, status); }
static void say_bye(void) { puts("bye"); }

int main(int count, char** arguments) {
  if (count > 1) return lose(777), wipe_stack(), 0;
#ifdef __GLIBC__
  on_exit(say_goodbye, "status");
#else
  (void)say_goodbye;
#endif
  atexit(say_bye);
  g_cache = calloc(1, sizeof *g_cache);
  g_cache->release = free;
  for (int number = 0; number < kRequests; ++number) g_old_blocks[number] = malloc(100);
  for (int number = 0; number < kRequests; ++number) lose(200);
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("ready");
  for (char line[4096]; fgets(line, sizeof line, stdin) != NULL; puts("done")) {
    line[strcspn(line, "\n")] = '\0';
    if (strcmp(line, "leak") == 0) leak_requests();
    if (strcmp(line, "cache") == 0) fill_cache();
    if (strcmp(line, "churn") == 0) churn();
    if (strcmp(line, "saved") == 0) free_by_saved_pointer();
    if (strcmp(line, "libc") == 0) leak_in_libc();
    if (strcmp(line, "children") == 0) start_children(arguments[0]);
    if (strncmp(line, "plugin ", 7) == 0) leak_in_plugin(line + 7);
    if (strcmp(line, "bindings") == 0)
      printf("%d %d\n", dlsym(RTLD_DEFAULT, "free") == g_cache->release, &free == g_cache->release);
    if (strcmp(line, "environment") == 0 && system("echo \"[$LD_PRELOAD$TRACELENS_SESSION]\"") != 0) abort();
    wipe_stack();
  }
  return 3;
}
