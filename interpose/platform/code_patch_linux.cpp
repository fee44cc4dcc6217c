#include "interpose/platform/code_patch.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "interpose/platform/descriptor_linux.h"
#include "interpose/platform/elf_linux.h"
#include "interpose/platform/unversioned_linux.h"

// From glibc 2.32.
__attribute__((weak, visibility("default"))) extern char has_one_thread asm("__libc_single_threaded");
TRACELENS_UNVERSIONED(__libc_single_threaded, __libc_single_threaded);

namespace tracelens::platform {
namespace {

struct {
  bool malloc, madvise, takes_memory;
} found_imports;

void note_allocators_import(const char* name) {
  const auto is = [&](const char* other) { return strcmp(name, other) == 0; };
  if (name[0] == 'm') {
    found_imports.malloc |= is("malloc");
    found_imports.madvise |= is("madvise");
    found_imports.takes_memory |= is("mmap") || is("mmap64");
  } else if (name[0] == 's' || name[0] == 'b' || (name[0] == '_' && name[1] == '_' && name[2] == 'l')) {
    found_imports.takes_memory |= is("sbrk") || is("brk") || is("syscall") || is("__libc_malloc");
  }
}

bool has_room_for_arena(const Module& module) {
  constexpr size_t kSmallestArena = 16 << 10;
  return std::ranges::any_of(segments(module), [](const Segment& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 && segment.p_memsz >= kSmallestArena;
  });
}

// With one call for each segment, from its first site to its last. Some linker scripts put code and data in one
// segment.
template <class Site>
bool protect_code(const Module& module, std::span<Site> sites, int more_protection) {
  bool has_worked = true;
  for (const Segment& segment : segments(module)) {
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    for (const Site& site : sites) {
      if (segment.p_type != PT_LOAD || site.address - module.bias - segment.p_vaddr >= segment.p_memsz) continue;
      start = std::min<uintptr_t>(start, site.address & -page_size());
      end = std::max<uintptr_t>(end, site.address + site.length);
    }
    const int protection = PROT_READ | PROT_EXEC | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : more_protection);
    if (end != 0) has_worked &= system_call(SYS_mprotect, start, end - start, protection) == 0;
  }
  return has_worked;
}

void flush_instructions(void* start, size_t bytes) {
  __builtin___clear_cache(static_cast<char*>(start), static_cast<char*>(start) + bytes);
}

// A stub that stands in for a call does not push onto that stack.
bool has_shadow_stack() {
  uint64_t pointer = 0;
#if defined(__x86_64__)
  asm volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));  // rdsspq: does nothing if there is none.
#endif
  return pointer != 0;
}

template <class Area, class Site>
std::optional<protocol::PatchFailure> install(const Module& module, Area& area, std::span<Site> sites) {
  using enum protocol::PatchFailure;
  const auto is_as_expected = [](const Site& site) {
    return memcmp(reinterpret_cast<void*>(site.address), site.expected, site.length) == 0;
  };
  if (system_call(SYS_mprotect, &area, area.bytes(), PROT_READ | PROT_EXEC) != 0) return forbidden;
  flush_instructions(&area, area.bytes());
  // The pages stay executable throughout, as a system that refuses to make them so again would end the program.
  std::optional<protocol::PatchFailure> failure;
  if (!protect_code(module, sites, PROT_WRITE)) {
    failure = forbidden;
  } else if (!std::ranges::all_of(sites, is_as_expected)) {
    failure = code_differs;
  } else {
    const SignalsBlocked blocked;
    for (const Site& site : sites) {
      flush_instructions(memcpy(reinterpret_cast<void*>(site.address), site.replacement, site.length), site.length);
    }
  }
  protect_code(module, sites, 0);
  return failure;
}

}  // namespace

// jemalloc, mimalloc and tcmalloc all give memory back with madvise. A module that has its own malloc does not import
// that name, and needs memory from somewhere.
bool may_contain_allocator(const Module& module) {
  found_imports = {};
  for_each_import(module, false, note_allocators_import);
  if (found_imports.madvise) return true;
  return !found_imports.malloc && (found_imports.takes_memory || has_room_for_arena(module) ||
                                   redirect_definition(module, "malloc", nullptr) != nullptr);
}

bool is_only_thread() {
  if (&has_one_thread != nullptr && has_one_thread != 0) return true;
  const Descriptor status(open_for_reading("/proc/self/status"));
  bool is_alone = false;
  for_each_line(status, [&](std::string_view line) { is_alone |= line == "Threads:\t1"; });
  return is_alone;
}

void* map_near(const Module& module, size_t bytes) {
#if defined(__x86_64__)
  constexpr uintptr_t kReach = uintptr_t{2} << 30;
#else
  constexpr uintptr_t kReach = uintptr_t{128} << 20;
#endif
  constexpr uintptr_t kLowestAddress = 64 << 10;
  constexpr uintptr_t kTries = 64;
  uintptr_t code_end = module.start;
  for (const Segment& segment : segments(module)) {
    if ((segment.p_flags & PF_X) != 0) code_end = std::max(code_end, module.bias + segment.p_vaddr + segment.p_memsz);
  }
  // Never just above an executable, where the break grows. Without MAP_FIXED, a place that is taken is only a hint.
  for (uintptr_t distance = bytes; distance < kReach; distance += kReach / kTries) {
    if (module.start < kLowestAddress + distance) break;
    const uintptr_t hint = (module.start - distance) & -page_size();
    const long result = system_call(SYS_mmap, hint, bytes, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1L, 0L);
    if (result == -1) break;
    const auto start = static_cast<uintptr_t>(result);
    if (std::max(code_end, start + bytes) - std::min(module.start, start) < kReach)
      return reinterpret_cast<void*>(start);
    unmap(reinterpret_cast<void*>(start), bytes);
  }
  return nullptr;
}

std::optional<protocol::PatchFailure> install_patches(const Module& module, protocol::PatchArea& area) {
  if (has_shadow_stack()) return protocol::PatchFailure::forbidden;
  return install(module, area, std::span(area.sites(), area.site_count));
}

std::optional<protocol::PatchFailure> install_patches(const Module& module, protocol::ReuseArea& area) {
  return install(module, area, std::span(area.edits(), area.edit_count));
}

}  // namespace tracelens::platform
