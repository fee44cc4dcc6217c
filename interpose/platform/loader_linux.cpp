#include <dlfcn.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "interpose/platform/elf_linux.h"
#include "interpose/platform/platform.h"
#include "interpose/platform/system_calls_linux.h"
#include "interpose/platform/unversioned_linux.h"

// What glibc 2.35 and later fill in. Declared here so that the library also builds and loads without it.
struct FoundObject {
  uint64_t flags;
  uintptr_t start;
  uintptr_t end;
  const link_map* map;
  const uint8_t* unwind_index;
  uint64_t reserved[8];
};
__attribute__((weak, visibility("default"))) int find_object(uintptr_t, FoundObject*) asm("_dl_find_object");
TRACELENS_UNVERSIONED(_dl_find_object, _dl_find_object);

namespace tracelens::platform {
namespace {

bool is_executable(const dl_phdr_info& info) {
  return reinterpret_cast<uintptr_t>(info.dlpi_phdr) == getauxval(AT_PHDR);
}

Module describe(const dl_phdr_info& info) {
  // The loader frees a module's name, like its record, as it unloads it.
  Module module{info.dlpi_name, info.dlpi_addr, UINTPTR_MAX, 0, is_executable(info) ? "" : info.dlpi_name};
  if (!is_executable(info) && info.dlpi_name[0] == '\0') {  // musl gives the vDSO no name.
    module.handle = info.dlpi_phdr;
    module.path = "[vdso]";
  }
  for (const Segment& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const uintptr_t start = module.bias + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) module.unwind_index = reinterpret_cast<const uint8_t*>(start);
    if (segment.p_type != PT_LOAD) continue;
    if (start < module.start) module.start = start & ~(page_size() - 1);
    if (start + segment.p_memsz > module.end) module.end = start + segment.p_memsz;
  }
  return module;
}

template <class Visit>
bool iterate(Visit visit) {
  const auto call = [](dl_phdr_info* info, size_t, void* data) { return int{(*static_cast<Visit*>(data))(*info)}; };
  return dl_iterate_phdr(call, &visit) != 0;
}

// The kernel leaves the gaps between the loader's own segments free, and may put other modules there.
bool is_in_segment(const dl_phdr_info& info, uintptr_t address) {
  return std::ranges::any_of(std::span(info.dlpi_phdr, info.dlpi_phnum), [&](const Segment& segment) {
    const uintptr_t start = info.dlpi_addr + segment.p_vaddr;
    return segment.p_type == PT_LOAD && address >= (start & -page_size()) && address < start + segment.p_memsz;
  });
}

Module module_at(uintptr_t address) {
  Module module;
  return find_module(address, module) ? module : Module{};
}

}  // namespace

std::span<const Segment> segments(const Module& module) {
  if (module.path[0] == '\0') return {reinterpret_cast<const Segment*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(module.start);
  if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_phoff + header->e_phnum * sizeof(Segment) > page_size()) {
    return {};
  }
  return {reinterpret_cast<const Segment*>(module.start + header->e_phoff), header->e_phnum};
}

bool find_module(uintptr_t address, Module& module) {
  if (find_object == nullptr) {
    return iterate([&](const dl_phdr_info& info) {
      return is_in_segment(info, address) && (module = describe(info)).contains(address);
    });
  }
  FoundObject found{};
  if (find_object(address, &found) != 0) return false;
  module = {found.map, found.map->l_addr, found.start, found.end, found.map->l_name, found.unwind_index};
  if (module.path[0] == '\0' || module.bias == getauxval(AT_BASE)) {
    // These two were mapped by the kernel, and for them the loader may report one segment at a time.
    const uintptr_t base = getauxval(AT_BASE);
    if (module.path[0] != '\0' && base != 0) module.start = base;
    const auto all = segments(module);
    const Module whole = describe({module.bias, module.path, all.data(), static_cast<ElfW(Half)>(all.size())});
    if (whole.contains(address)) module.start = whole.start, module.end = whole.end;
  }
  return true;
}

bool any_module(bool (*test)(const Module&, void* data), void* data) {
  return iterate([&](const dl_phdr_info& info) {
    Module module = describe(info);
    return (find_object == nullptr || find_module(module.start, module)) && test(module, data);
  });
}

bool is_code(const Module& module, uintptr_t address) {
  for (const Segment& segment : segments(module)) {
    if (segment.p_type == PT_LOAD && address - module.bias - segment.p_vaddr < segment.p_memsz) {
      return (segment.p_flags & PF_X) != 0;
    }
  }
  return true;
}

std::string_view build_id(const Module& module) {
  for (const Segment& segment : segments(module)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto padded = [&](size_t size) { return segment.p_align == 8 ? (size + 7) & ~7UL : (size + 3) & ~3UL; };
    const auto* notes = reinterpret_cast<const char*>(module.bias + segment.p_vaddr);
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
      const size_t value = padded(at + sizeof *note + note->n_namesz);
      at = padded(value + note->n_descsz);
      if (at <= segment.p_memsz && note->n_type == NT_GNU_BUILD_ID && memcmp(note + 1, "GNU", 4) == 0) {
        return {notes + value, note->n_descsz};
      }
    }
  }
  return {};
}

uintptr_t end_before_gap(const Module& module) {
  uintptr_t end = 0;
  bool has_code = false;
  for (const Segment& segment : segments(module)) {
    if (segment.p_type != PT_LOAD) continue;
    if (has_code && module.bias + segment.p_vaddr - end >= 2 * page_size()) return end;
    has_code |= (segment.p_flags & PF_X) != 0;
    end = module.bias + segment.p_vaddr + segment.p_memsz;
  }
  return module.end;
}

const char* executable_path() {
  static char path[PATH_MAX];
  // When the loader is run by name, it is the one that /proc calls the executable.
  if (path[0] == '\0' && (getauxval(AT_BASE) == 0 ||
                          system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1) <= 0)) {
    return reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  }
  return path;
}

Module loader_module() { return module_at(reinterpret_cast<uintptr_t>(next_definition("__tls_get_addr"))); }
Module libc_module() { return module_at(reinterpret_cast<uintptr_t>(next_definition("getpagesize"))); }

bool is_defined(const char* name) { return dlsym(RTLD_DEFAULT, name) != nullptr; }

}  // namespace tracelens::platform
