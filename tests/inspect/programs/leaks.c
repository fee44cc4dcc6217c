// Leaky and clean programs. Each size is used once, so that a wrong total tells which block is at fault.
#include <err.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "blocks.h"

static void* volatile kept[8];
static __thread void* volatile in_tls;
static sem_t started;

APART struct node* ring(int length, size_t size) {
  struct node* head = list(length, size);
  struct node* tail = head;
  while (tail->next != NULL) tail = tail->next;
  return tail->next = head;
}

static void nothing(void) {}
static void all_freed(void) { free(malloc(10)); }
static void one_block(void) { lose(100); }
static void globals(void) { kept[0] = list(1000, 32), kept[1] = malloc(0), puts("stdio keeps a buffer"); }
static void lost_list(void) { kept[0] = list(100, 32), list(100, 48); }
static void cycles(void) { kept[0] = ring(3, 32), ring(3, 48), ring(1, 64); }
static void empty_block(void) { lose(0), lose(1); }
static void large_blocks(void) {
  void** table = kept[0] = calloc(1, 8 << 20);
  table[(8 << 20) / sizeof *table - 1] = malloc(100);
  lose(3 << 20);
}

// The last two point where glibc has the header of the next chunk, and just past the end.
static void interior(void) {
  kept[0] = (char*)list(2, 100) + 51;
  kept[1] = &list(1, sizeof(struct node))->last;
  kept[2] = (char*)malloc(64) + 64;
}

static void before_free_space(void) { lose(24); }

static void freed_owner(void) {
  struct node* owner = calloc(1, 200);
  owner->last = malloc(77);
  USE(owner);
  free(owner);
}

static void resized(void) {
  kept[0] = realloc(list(3, 32), 5000);
  USE(realloc(list(3, 48), 7000));
}

static void aligned(void) {
  kept[0] = aligned_alloc(4096, 4096);
  USE(aligned_alloc(64, 640));
}

static void own_mappings(void) {
  const int flags[] = {MAP_PRIVATE, MAP_PRIVATE, MAP_SHARED, MAP_PRIVATE};
  void** pages[4];
  for (int at = 0; at < 4; ++at) {
    pages[at] = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, flags[at] | MAP_ANONYMOUS, -1, 0);
    pages[at][70000] = malloc(100 << at);
  }
  CHECK(munmap(pages[3], 1 << 20) == 0);
}

static void own_break(void) {
  lose(33);
  *(void**)sbrk(4096) = malloc(100);
  kept[0] = list(100, 4000);
}

static void tls(void) {
  pthread_key_t key;
  in_tls = malloc(100);
  CHECK(pthread_key_create(&key, NULL) == 0 && pthread_setspecific(key, malloc(200)) == 0);
  lose(50);
}

static void* hold(void* unused) {
  void* volatile on_stack = malloc(100);
  in_tls = malloc(200);
  lose(400);
  wipe_stack();
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  sem_post(&started);
  pause();
  CHECK(on_stack == unused);
  return NULL;
}

static void waiting_threads(void) {
  for (int count = 0; count < 3; ++count) start_thread(hold, NULL), sem_wait(&started);
}

static void* spin(void* unused) {
  void* in_register = malloc(100);
  wipe_stack();
  sem_post(&started);
  for (;;) USE(in_register);
  return unused;
}

static void running_thread(void) { start_thread(spin, NULL), sem_wait(&started), lose(70); }

static void* lose_and_end(void* argument) {
  void* volatile on_stack = malloc(100);
  in_tls = malloc(200);
  USE(on_stack);
  USE(argument);
  return NULL;
}

static void ended_thread(void) { pthread_join(start_thread(lose_and_end, malloc(400)), NULL); }

static void* use_own_arena(void* unused) {
  kept[0] = list(100, 32);
  freed_owner();
  return unused;
}

static void other_arena(void) { pthread_join(start_thread(use_own_arena, NULL), NULL); }

APART void exit_holding(void (*leave)(int)) {
  void* volatile on_stack = malloc(100);
  void* in_register = malloc(200);
  lose(400);
  wipe_stack();
  leave(0);
  USE(on_stack);
  USE(in_register);
}

static void leave_by_errx(int status) { errx(status, "leaving"); }
static void by_exit(void) { exit_holding(exit); }
static void by_underscore_exit(void) { exit_holding(_exit); }
static void by_quick_exit(void) { exit_holding(quick_exit); }
static void by_errx(void) { exit_holding(leave_by_errx); }

static void* exit_from_thread(void* unused) { return by_exit(), unused; }
static void by_other_thread(void) {
  void* volatile on_stack = malloc(800);
  pthread_join(start_thread(exit_from_thread, NULL), NULL);
  USE(on_stack);
}

static void free_kept(void) { free(kept[0]), kept[1] = NULL; }
static void exit_handler(void) { kept[0] = malloc(100), kept[1] = malloc(200), atexit(free_kept); }

// From here on valgrind is no oracle: it calls these blocks lost, or does not run the program alike.

static void tagged(void) { kept[0] = (void*)((uintptr_t)malloc(100) | (uintptr_t)0xfff9 << 48), lose(70); }

static void locked_mapping(void) {
  for (int protection = PROT_NONE; protection <= PROT_READ; ++protection) {
    void** page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = malloc(100);
    CHECK(mprotect(page, 4096, protection) == 0);
  }
  lose(70);
}

static void held_by_epoll(void) {
  int ends[2];
  struct epoll_event event = {EPOLLIN, {.ptr = list(2, 100)}};
  CHECK(pipe(ends) == 0 && epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event) == 0);
  lose(70);
}

static void untouched_terabyte(void) {
  const size_t bytes = (size_t)1 << 40;
  void** space = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(space != MAP_FAILED);
  for (size_t at = 0; at < 1000; ++at) space[at << 20] = malloc(100);
  lose(70);
}

static void exit_now(void) { exit(0); }
static void on_fiber(void) {
  static ucontext_t fiber, suspended;
  void* volatile on_stack = malloc(100);
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
  makecontext(&fiber, exit_now, 0);
  swapcontext(&suspended, &fiber);
  USE(on_stack);
}

APART void switch_holding(ucontext_t* fiber) {
  ucontext_t suspended;
  void* volatile on_stack = malloc(100);
  swapcontext(&suspended, fiber);
  USE(on_stack);
}

static void* run_local_fiber(void* function) {
  char space[65536];
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = space, .ss_size = sizeof space};
  makecontext(&fiber, (void (*)(void))function, 0);
  switch_holding(&fiber);
  return NULL;
}

static void on_local_fiber(void) { run_local_fiber(exit_now); }

static volatile int fiber_waits;
static void wait_on_fiber(void) {
  for (fiber_waits = 1;;) pause();
}

static void thread_on_local_fiber(void) {
  start_thread(run_local_fiber, wait_on_fiber);
  while (!fiber_waits) usleep(1000);
}

APART void raise_holding(void) {
  void* volatile on_stack = malloc(100);
  raise(SIGUSR1);
  USE(on_stack);
}

static void on_signal_stack(void) {
  char space[65536];
  const stack_t stack = {.ss_sp = space, .ss_size = sizeof space};
  const struct sigaction action = {.sa_handler = _exit, .sa_flags = SA_ONSTACK};
  CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
  raise_holding();
}

static void* outlive_main(void* main_thread) {
  pthread_join(*(pthread_t*)main_thread, NULL);
  kept[0] = malloc(100);
  lose(70), wipe_stack();
  exit(0);
}

static void main_ends_first(void) {
  static pthread_t self;
  self = pthread_self();
  start_thread(outlive_main, &self);
  pthread_exit(NULL);
}

static void forked(void) {
  struct node* inherited = kept[0] = list(2, 32);
  if (fork() != 0) return (void)wait(NULL);
  inherited->next->other = list(3, 100);
  lose(70), freed_owner();
}

static void many_threads(void) {
  for (int count = 0; count < 1500; ++count) start_thread(hold, NULL), sem_wait(&started);
}

static void* deaf(void* unused) {
  const uint64_t all = ~(uint64_t)0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
  sem_post(&started);
  pause();
  return unused;
}

static void deaf_thread(void) { start_thread(deaf, NULL), sem_wait(&started), lose(70); }
static void killed(void) { lose(70), raise(SIGKILL); }
static void replaced(void) { lose(70), execlp("true", "true", NULL); }

MAIN(SCENARIO(nothing), SCENARIO(all_freed), SCENARIO(one_block), SCENARIO(globals), SCENARIO(lost_list),
     SCENARIO(cycles), SCENARIO(empty_block), SCENARIO(large_blocks), SCENARIO(interior), SCENARIO(before_free_space),
     SCENARIO(freed_owner), SCENARIO(resized), SCENARIO(aligned), SCENARIO(own_mappings), SCENARIO(own_break),
     SCENARIO(tls), SCENARIO(waiting_threads), SCENARIO(running_thread), SCENARIO(ended_thread), SCENARIO(other_arena),
     SCENARIO(by_exit), SCENARIO(by_underscore_exit), SCENARIO(by_quick_exit), SCENARIO(by_errx),
     SCENARIO(by_other_thread), SCENARIO(exit_handler), SCENARIO(tagged), SCENARIO(locked_mapping),
     SCENARIO(held_by_epoll), SCENARIO(untouched_terabyte), SCENARIO(on_fiber), SCENARIO(on_local_fiber),
     SCENARIO(thread_on_local_fiber), SCENARIO(on_signal_stack), SCENARIO(main_ends_first), SCENARIO(forked),
     SCENARIO(many_threads), SCENARIO(deaf_thread), SCENARIO(killed), SCENARIO(replaced))
