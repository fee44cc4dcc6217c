// Blocks to keep and to lose.
#pragma once

#include "support.h"

struct node {
  struct node* next;
  struct node* other;
  struct node* last;
};

APART void lose(size_t size) { USE(malloc(size)); }

APART struct node* list(int length, size_t size) {
  struct node* head = NULL;
  while (length-- > 0) {
    struct node* node = calloc(1, size);
    node->next = head;
    head = node;
  }
  return head;
}

// Where a program exits from inside its own frames, their unused slots must not hold old pointers by chance.
APART void wipe_stack(void) {
  char space[16384];
  memset(space, 0, sizeof space);
  USE(space);
}
