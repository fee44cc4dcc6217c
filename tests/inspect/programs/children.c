// Forked children of a parent with a large heap. Each loses 70 bytes.
#include <malloc.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "blocks.h"

enum { kBlocks = 200000, kLargeBytes = 1 << 20 };

static void** blocks[kBlocks];
static void** large;

// True in the child.
static int start_child(void) {
  large = calloc(1, kLargeBytes);
  for (int at = 0; at < kBlocks; ++at) blocks[at] = memset(malloc(96), 0, 96);
  return fork() == 0 || wait(NULL) < 0;
}

APART void store_in_inherited_blocks(void) {
  for (int at = 0; at < kBlocks; at += 4999) blocks[at][11] = malloc(100);
  large[kLargeBytes / sizeof *large - 1] = malloc(100);
  lose(70);
}

static void held_by_inherited_blocks(void) {
  if (start_child()) store_in_inherited_blocks();
}

APART void free_inherited_holder(void) {
  blocks[5000][11] = malloc(70);
  USE(blocks[5000]);
  free(blocks[5000]);
}

static void held_by_freed_inherited_block(void) {
  if (start_child()) free_inherited_holder();
}

// The only pointer to the resized block is in a page that the child never writes.
APART void resize_in_place(void) {
  CHECK(realloc(blocks[kBlocks / 2], 90) == blocks[kBlocks / 2]);
  lose(70);
}

static void resized_in_place(void) {
  if (start_child()) resize_in_place();
}

// The grandchild lives until the child has ended, and shares every page that the child has written.
static void start_grandchild(int is_raw) {
  int ends[2];
  char byte;
  CHECK(pipe(ends) == 0);
  if ((is_raw ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) != 0) return;
  close(ends[1]);
  CHECK(read(ends[0], &byte, 1) == 0);
  _exit(0);
}

static void with_grandchild(void) {
  if (start_child()) store_in_inherited_blocks(), start_grandchild(0);
}

static void with_raw_grandchild(void) {
  if (start_child()) store_in_inherited_blocks(), start_grandchild(1);
}

// The child prints its pid, and waits for the end of its input.
static void idle_beside_parent(void) {
  char byte;
  if (start_child()) {
    lose(70);
    dprintf(1, "ready\n%d\n", getpid());
    CHECK(read(0, &byte, 1) == 0);
  }
}

MAIN(SCENARIO(held_by_inherited_blocks), SCENARIO(held_by_freed_inherited_block), SCENARIO(resized_in_place),
     SCENARIO(with_grandchild), SCENARIO(with_raw_grandchild), SCENARIO(idle_beside_parent))
