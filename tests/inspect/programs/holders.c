// A C program's holders, all allocated through one wrapper.
#include <stdlib.h>
#include <unistd.h>

struct job {
  struct job* next;
  char* payload;
};

struct {
  int count;
  struct job* pending;
  union {
    char* text;
    struct job* job;
  } either;
} queue;

#ifdef WITH_CLIENTS
// As in redis-server, clients point back to the server's data. Other variables share something small.
struct database {
  struct job* jobs;
};
struct client {
  struct database* selected;
};
struct {
  struct database* database;
} server;
struct client *scripts, *replica;
char *a_name, *b_name, *c_name;
#endif

__attribute__((noinline)) static void* xmalloc(size_t bytes) { return calloc(1, bytes); }

__attribute__((noinline)) static struct job* make_jobs(int count) {
  struct job* head = NULL;
  while (count-- > 0) {
    struct job* job = xmalloc(sizeof *job);
    job->payload = xmalloc(10000);
    job->next = head;
    head = job;
  }
  return head;
}

int main(void) {
  queue.pending = make_jobs(300);
  queue.either.job = make_jobs(50);
#ifdef WITH_CLIENTS
  server.database = xmalloc(sizeof *server.database);
  server.database->jobs = make_jobs(400);
  scripts = xmalloc(sizeof *scripts);
  replica = xmalloc(sizeof *replica);
  scripts->selected = replica->selected = server.database;
  a_name = b_name = c_name = xmalloc(100);
#endif
  // It stays in a register, and has no place in the frame.
  struct job* mine = make_jobs(100);
  char line;
  while (write(1, "ready\n", 6) == 6 && read(0, &line, 1) == 1) queue.count++;
  free(mine);
  return 0;
}
