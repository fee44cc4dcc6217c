// Every standard function, on several threads, with blocks that are freed, kept and lost.
#include <malloc.h>

#include "workload.h"

struct node {
  struct node* next;
  char payload[40];
};

static void* volatile kept[64];
static struct node* volatile list;

SITE void churns(void) {
  for (int i = 0; i < 20000; ++i) free(malloc(1 + i % 3000));
}

SITE void keeps(void) {
  for (int i = 0; i < 64; ++i) kept[i] = malloc(1 + i);
}

SITE void loses(void) {
  for (int i = 0; i < 50; ++i) memset(malloc(100), 1, 100);
  memset(malloc(3 << 20), 1, 3 << 20);
}

SITE void loses_tiny_blocks(void) {
  for (int i = 0; i < 30; ++i) memset(malloc(3), 1, 3);
}

SITE struct node* make_list(int length) {
  struct node* head = NULL;
  for (int i = 0; i < length; ++i) {
    struct node* node = calloc(1, sizeof *node);
    node->next = head;
    head = node;
  }
  return head;
}

SITE void keeps_list(void) { list = make_list(200); }
SITE void loses_list(void) { CHECK(make_list(70)); }

// The only pointer to the second block is left in freed memory.
SITE void loses_through_freed_block(void) {
  void* volatile* holder = malloc(700);
  holder[20] = malloc(900);
  free((void*)holder);
}

SITE void grows(void) {
  char* text = NULL;
  for (size_t size = 10; size < 1000000; size *= 3) {
    text = realloc(text, size);
    text[size - 1] = 1;
  }
  free(text);
}

SITE void aligns(void) {
  void* block = NULL;
  CHECK(posix_memalign(&block, 256, 1000) == 0 && (uintptr_t)block % 256 == 0);
  free(block);
  free(aligned_alloc(64, 640));
  free(memalign(4096, 10));
}

SITE void fails(void) {
  volatile size_t huge = (size_t)1 << 62;
  errno = 0;
  CHECK(!malloc(huge) && errno == ENOMEM);
  void* block = malloc(10);
  CHECK(!realloc(block, huge));
  free(block);
  free(NULL);
}

SITE void* works_on_thread(void* given) {
  free(given);
  for (int i = 0; i < 5000; ++i) free(malloc(48));
  memset(malloc(333), 1, 333);
  return NULL;
}

SITE void* hands_over(void) { return malloc(77); }

static void work(void) {
  churns();
  keeps();
  loses();
  loses_tiny_blocks();
  keeps_list();
  loses_list();
  loses_through_freed_block();
  grows();
  aligns();
  fails();
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) threads[i] = start_thread(works_on_thread, hands_over());
  for (int i = 0; i < 3; ++i) join(threads[i]);
  scrub_stack();
  puts("done");
}

WORKLOAD(work)
