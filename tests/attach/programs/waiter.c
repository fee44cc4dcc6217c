// For a library that waits. It does what each line of its standard input says, and answers "done".
#include <dlfcn.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kThreads = 4, kBlocks = 100 };
static pthread_barrier_t together;

// The module that this program's calls of free lead to.
static const char* module_that_frees(void) {
  Dl_info self, found;
  dladdr(&together, &self);
  char* const base = self.dli_fbase;
  uintptr_t values[DT_JMPREL + 1] = {0};
  for (const ElfW(Dyn)* entry = _DYNAMIC; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag <= DT_JMPREL) values[entry->d_tag] = entry->d_un.d_val;
  }
  const ElfW(Rela)* call = (void*)values[DT_JMPREL];
  const ElfW(Sym)* symbols = (void*)values[DT_SYMTAB];
  while (strcmp((char*)values[DT_STRTAB] + symbols[ELF64_R_SYM(call->r_info)].st_name, "free") != 0) ++call;
  dladdr(*(void**)(base + call->r_offset), &found);
  return basename(found.dli_fname);
}

static void* churn(void* wants_company) {
  if (wants_company != NULL) pthread_barrier_wait(&together);
  for (int number = 0; number < kBlocks; ++number) free(malloc(40));
  return NULL;
}

static void churn_in_threads(void) {
  pthread_t threads[kThreads];
  pthread_barrier_init(&together, NULL, kThreads + 1);
  for (int number = 0; number < kThreads; ++number) pthread_create(&threads[number], NULL, churn, threads);
  puts("done");
  getchar();
  pthread_barrier_wait(&together);
  for (int number = 0; number < kThreads; ++number) pthread_join(threads[number], NULL);
}

static void forbid_mprotect(void) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mprotect, 0, 1),
                                BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) != 0) abort();
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("ready");
  for (char line[64]; fgets(line, sizeof line, stdin) != NULL; puts("done")) {
    if (strcmp(line, "frees\n") == 0) puts(module_that_frees());
    if (strcmp(line, "churn\n") == 0) churn(NULL);
    if (strcmp(line, "threads\n") == 0) churn_in_threads();
    if (strcmp(line, "sandbox\n") == 0) forbid_mprotect();
    if (strcmp(line, "fork\n") == 0 && fork() != 0) return wait(NULL) < 0;
  }
}
