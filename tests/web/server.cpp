// A service that grows by a round of requests for each line of its input, and answers each with its pid.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

struct Page {
  char text[4000];
};

struct Server {
  std::vector<Page*> templates;
  std::vector<Page*> cache;
  char* log = nullptr;
  size_t log_bytes = 0;
};

Server* g_server;
void* g_scratch;

Page* render() { return new Page; }  // </script><img src=x>

void* xmalloc(size_t bytes) { return malloc(bytes); }

void parse(int request) {
  for (int field = 0; field < 40; ++field) free(xmalloc(request % 4 == 0 ? 1000 : 48));
}

void write_log() { g_server->log = static_cast<char*>(realloc(g_server->log, g_server->log_bytes += 16)); }

void lose_ticket() { *static_cast<volatile char*>(malloc(700)) = 1; }

void serve(int request) {
  parse(request);
  write_log();
  g_server->cache.push_back(render());
  if (request % 50 == 0) lose_ticket();
  if (request % 5 == 0) usleep(2000);
}

void start() {
  g_server = new Server;
  g_server->cache.reserve(4096);
  g_scratch = malloc(300000);
  for (int i = 0; i < 50; ++i) g_server->templates.push_back(render());
}

int main() {
  start();
  for (int round = 0; getchar() == '\n'; ++round) {
    for (int request = 0; request < 500; ++request) serve(request);
    if (round == 1) g_scratch = realloc(g_scratch, 100000);
    printf("%d\n", getpid());
    fflush(stdout);
  }
}
