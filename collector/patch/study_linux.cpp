#include "collector/patch/study.h"

#include "collector/inspect/module_file.h"
#include "collector/patch/proof.h"
#include "collector/patch/stubs.h"

namespace tracelens::patch {
namespace {

// What it maps there outside any hook, as in its constructor, is its own too. A program's own malloc may share
// functions with the rest of the program, and so is given none.
std::vector<protocol::CodeSpan> find_own_code(const LinkedAllocator& allocator, const ModuleNames& names,
                                              const ModuleCode& code) {
  if (!allocator.families.is_known()) return {};
  Addresses functions = allocator.code;
  Addresses stand_ins;
  for (const Elf64_Sym& symbol : names.symbols()) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    const std::string_view name = names.name_of(symbol);
    if (allocator.families.tcmalloc && is_named_as_allocators({.tcmalloc = true}, name))
      functions.insert(symbol.st_value);
    // Where a module has its own mmap, the program's calls pass through it too.
    if (name == "mmap" || name == "mmap64" || name == "mremap" || name == "sbrk") stand_ins.insert(symbol.st_value);
  }
  std::vector<protocol::CodeSpan> spans;
  for (const uint64_t function : functions) {
    if (stand_ins.contains(function)) continue;
    if (spans.empty() || spans.back().end != function) spans.push_back({function, function});
    spans.back().end = code.limit_of(function);
  }
  return spans;
}

// tcmalloc brings its own sbrk, which no hook sees. The program may call that too.
bool owns_break(const LinkedAllocator& allocator, const ModuleNames& names, ModuleCode& code) {
  if (!allocator.families.tcmalloc) return false;
  Addresses sbrk;
  for (const Elf64_Sym& symbol : names.symbols()) {
    if (names.name_of(symbol) == "sbrk") sbrk.insert(symbol.st_value);
  }
  bool is_shared = false;
  code.for_each_reference(sbrk, [&](uint64_t function, const Instruction& /*call*/) {
    is_shared |= !is_named_as_allocators(allocator.families, code.name_of(function));
  });
  return !is_shared;
}

std::vector<protocol::CodeSpan> find_arrays(const ModuleNames& names) {
  constexpr uint64_t kSmallestHeap = 16 << 10;
  std::vector<protocol::CodeSpan> arrays;
  for (const Elf64_Sym& symbol : names.symbols()) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size >= kSmallestHeap) {
      arrays.push_back({symbol.st_value, symbol.st_value + symbol.st_size});
    }
  }
  return arrays;
}

}  // namespace

Study study_module(const platform::ProcessView& view, const track::MemorySource& module) {
  const std::optional<symbols::ElfFile> file = inspect::open_module_file(view, module);
  if (!file || !is_for_known_cpu(*file)) return {};
  const ModuleNames names(*file, module.path);
  const Families families = find_families(names);
  if (!families.any()) return {};
  Study study{.is_own_malloc = !families.is_known()};
  try {
    ModuleCode code(*file, names);
    const std::optional<LinkedAllocator> allocator = find_entry_points(families, names, code);
    if (!allocator) return {};
    Plan plan{code.is_arm(), owns_break(*allocator, names, code), displace_entries(*allocator, code),
              find_own_code(*allocator, names, code)};
    if (study.is_own_malloc) plan.arrays = find_arrays(names);
    check_for_self_checks(plan.displacements, names, code);
    check_for_bypasses(*allocator, names, code);
    if (area_bytes(plan) > protocol::kMaxPatchBytes) throw Unsafe{"it has too many entry points"};
    study.plan = std::move(plan);
  } catch (const Unsafe& unsafe) {
    study.why_unsafe = unsafe.reason;
  }
  return study;
}

}  // namespace tracelens::patch
