#include "interpose/platform/loading.h"

#include <cstring>

#include "interpose/platform/elf_linux.h"
#include "interpose/platform/platform.h"

namespace tracelens::platform {

// glibc's record is about a kilobyte, and is followed by the name that was asked for.
bool may_be_module_record(size_t bytes) { return bytes >= 1024 && bytes <= 8192; }

bool describe_module_record(const void* record, Module& module) {
  const auto* map = static_cast<const link_map*>(record);
  const auto* itself = reinterpret_cast<const void* const*>(map + 1);  // The first of glibc's private fields.
  const auto readable = [](const void* address) { return is_readable(reinterpret_cast<uintptr_t>(address)); };
  if (!readable(map) || !readable(itself) || *itself != map) return false;
  if (!is_readable(map->l_addr) || map->l_name == nullptr || map->l_name[0] == '\0') return false;
  module = {map, map->l_addr, map->l_addr, 0, map->l_name};
  bool is_this_module = false;
  for (const Segment& segment : segments(module)) {
    const uintptr_t start = module.bias + segment.p_vaddr;
    if (segment.p_type == PT_LOAD) module.end = start + segment.p_memsz;
    if (segment.p_type == PT_DYNAMIC) is_this_module = start == reinterpret_cast<uintptr_t>(map->l_ld);
  }
  return is_this_module;
}

}  // namespace tracelens::platform
