// host FRAMEWORK ASSEMBLY ARGUMENT...: runs an assembly as corerun does, some time after it has loaded the runtime.
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef int Initialize(const char* executable, const char* name, int count, const char** keys, const char** values,
                       void** host, unsigned* domain);
typedef int Execute(void* host, unsigned domain, int count, char** arguments, const char* assembly, unsigned* status);
typedef int Shutdown(void* host, unsigned domain);

static char* in_folder(const char* folder, const char* name) {
  char* path = NULL;
  if (asprintf(&path, "%s/%s", folder, name) < 0) abort();
  return path;
}

static char* trusted_assemblies(const char* framework, const char* own) {
  char* list = NULL;
  size_t size = 0;
  FILE* text = open_memstream(&list, &size);
  char* pattern = in_folder(framework, "*.dll");
  glob_t found;
  if (glob(pattern, 0, NULL, &found) != 0) abort();
  for (size_t at = 0; at < found.gl_pathc; ++at) fprintf(text, "%s:", found.gl_pathv[at]);
  fputs(own, text);
  fclose(text);
  globfree(&found);
  free(pattern);
  return list;
}

int main(int count, char** arguments) {
  char* path = in_folder(arguments[1], "libcoreclr.so");
  void* runtime = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  free(path);
  if (runtime == NULL) return 2;
  usleep(300 * 1000);

  char* assemblies = trusted_assemblies(arguments[1], arguments[2]);
  const char* keys[] = {"TRUSTED_PLATFORM_ASSEMBLIES", "NATIVE_DLL_SEARCH_DIRECTORIES",
                        "System.Globalization.Invariant"};
  const char* values[] = {assemblies, arguments[1], "true"};
  void* host = NULL;
  unsigned domain = 0;
  unsigned status = 0;
  Initialize* initialize = (Initialize*)dlsym(runtime, "coreclr_initialize");
  if (initialize(arguments[0], "host", 3, keys, values, &host, &domain) < 0) return 3;
  free(assemblies);
  Execute* execute = (Execute*)dlsym(runtime, "coreclr_execute_assembly");
  if (execute(host, domain, count - 3, arguments + 3, arguments[2], &status) < 0) return 4;
  ((Shutdown*)dlsym(runtime, "coreclr_shutdown"))(host, domain);
  return (int)status;
}
