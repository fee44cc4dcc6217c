#include <sys/mman.h>
#include <sys/stat.h>

#include <climits>
#include <string_view>
#include <utility>

#include "interpose/link/link.h"
#include "interpose/runtimes/dotnet/managed.h"

namespace tracelens::dotnet {

void file_mapped(uintptr_t start, size_t bytes, int protection, int descriptor, uint64_t offset) {
  if (!hosts_dotnet() || descriptor < 0 || (protection & PROT_WRITE) != 0) return;
  const platform::ErrnoKeeper keeper;
  const Muted muted;
  // The runtime's own executable memory is a file too, but one without a name.
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || status.st_nlink == 0) return;

  const ProcessLock lock;
  static char path[PATH_MAX];
  platform::path_of_descriptor(descriptor, path, sizeof path);
  // Code that is mapped from any other file may be that of a single-file application.
  if (!std::string_view(path).ends_with(".dll") && (protection & PROT_EXEC) == 0) return;
  const protocol::Word fields[] = {start, start + bytes, offset, status.st_ino, (protection & PROT_EXEC) != 0};
  send_ahead(protocol::MessageType::assembly_mapped, fields, path);
  // The collector then asks for the GC's events, which must come before any managed code runs.
  static bool has_waited = false;
  if (!std::exchange(has_waited, true) && !inherited.is_loaded_late) await_modules_opened();
}

}  // namespace tracelens::dotnet
