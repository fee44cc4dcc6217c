// A program without threads of its own, and with -DPLUGIN a plug-in that starts some.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef PLUGIN
void* in_thread(void* unused) {
  char name[16] = "";
  free(malloc(30));
  if (pthread_setname_np(pthread_self(), "worker") == 0) pthread_getname_np(pthread_self(), name, sizeof name);
  puts(name);
  return unused;
}

int run_threads(void) {
  for (int i = 0; i < 20; ++i) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, in_thread, NULL) != 0 || pthread_join(thread, NULL) != 0) return 1;
  }
  return 0;
}
#else
int main(int count, char** words) {
  void* plugin = count == 2 ? dlopen(words[1], RTLD_NOW) : NULL;
  return plugin != NULL ? ((int (*)(void))dlsym(plugin, "run_threads"))() : 2;
}
#endif
