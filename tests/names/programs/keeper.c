// Keeps blocks of 10,000 bytes under roots of each kind, says "ready", and waits for its input to end.
#include <stdio.h>
#include <stdlib.h>

struct Node {
  struct Node* next;
  char text[10000 - sizeof(void*)];
};
struct Registry {
  struct Node* users;
  struct Node* sessions;
};

struct Registry g_registry;
struct Node* g_queue;
struct Node* g_slots[100];
__thread struct Node* t_scratch;

#define PUSH(list, count)                        \
  for (int left = (count); left > 0; --left) {   \
    struct Node* node = calloc(1, sizeof *node); \
    node->next = (list);                         \
    (list) = node;                               \
  }

__attribute__((noinline)) static void fill(void) {
  PUSH(g_registry.users, 50)
  PUSH(g_registry.sessions, 40)
  PUSH(g_queue, 30)
  for (int slot = 0; slot < 100; ++slot) PUSH(g_slots[slot], 1)
  PUSH(t_scratch, 20)
}

__attribute__((noinline)) static void serve(void) {
  struct Node* volatile pending = NULL;
  PUSH(pending, 10)
  puts("ready");
  fflush(stdout);
  getchar();
}

int main(void) {
  fill();
  serve();
}
