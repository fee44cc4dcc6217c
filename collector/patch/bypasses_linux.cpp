// A compiler that sees both an allocator and its callers may copy an entry point into them, wholly or in part.
#include <fmt/format.h>

#include <algorithm>

#include "collector/patch/proof.h"
#include "interpose/protocol/allocator_entries.h"

namespace tracelens::patch {
namespace {

using allocator_entries::linked_entry;
using allocator_entries::Shape;

// What a known allocator's fast paths fall back on. A copy of a fast path has to call one of them.
bool is_slow_path(std::string_view name) {
  name = name.substr(0, name.find('.'));
  for (const char* ending : {"je_malloc_default", "je_free_default", "je_sdallocx_default", "_mi_malloc_generic",
                             "mi_free_generic", "mi_free_generic_mt", "mi_free_generic_local"}) {
    if (name.ends_with(ending)) return true;
  }
  return name.starts_with("_ZN8tcmalloc") && name.find("allocate_full_") != std::string_view::npos;
}

// The variables that a function both reads and writes. One that sets the allocator up, or prints its figures, does not.
Addresses updated_variables(uint64_t function, ModuleCode& code) {
  Addresses read;
  Addresses written;
  for (const Instruction& instruction : code.instructions(function)) {
    if (instruction.access == Access::read || instruction.access == Access::update) read.insert(instruction.target);
    if (instruction.access >= Access::write) written.insert(instruction.target);
  }
  std::erase_if(written, [&](uint64_t address) { return !read.contains(address); });
  return written;
}

bool does_nothing(uint64_t function, ModuleCode& code) {
  const std::vector<Instruction>& instructions = code.instructions(function);
  // There may be a landing pad before the return.
  const auto first = instructions.begin();
  return std::any_of(first, first + std::min<ptrdiff_t>(2, std::ssize(instructions)), [&](const Instruction& each) {
    return each.flow == Flow::stop && (each.address == function || first->length == 4) && first->access == Access::none;
  });
}

class BypassSearch {
 public:
  BypassSearch(const LinkedAllocator& allocator, const ModuleNames& names, ModuleCode& code)
      : allocator_(allocator), code_(code), own_(allocator.code) {
    std::set<std::string_view> entry_names;
    for (const Elf64_Sym& symbol : names.symbols()) {
      if (allocator.entries.contains(symbol.st_value)) entry_names.insert(names.name_of(symbol));
    }
    Addresses named;
    for (const Elf64_Sym& symbol : names.symbols()) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || allocator.entries.contains(symbol.st_value)) continue;
      const std::string_view name = names.name_of(symbol);
      // Such as free.part.0 and malloc.constprop.0.
      const bool is_clone = entry_names.contains(name.substr(0, name.find('.')));
      if (is_clone || (allocator.families.is_known() && is_slow_path(name))) inner_.insert(symbol.st_value);
      if (is_clone || is_named_as_allocators(allocator.families, name)) named.insert(symbol.st_value);
    }
    own_.merge(code.reach(named));
    for (const uint64_t function : named) {
      if (is_unknown_entry(function)) unknown_entries_.insert(function);
    }
    if (!allocator.families.is_known()) add_state(names);
  }

  void run() {
    Addresses targets = allocator_.entry_addresses();
    targets.insert(inner_.begin(), inner_.end());
    targets.insert(state_.begin(), state_.end());
    targets.insert(unknown_entries_.begin(), unknown_entries_.end());
    Addresses called;
    code_.for_each_reference(targets, [&](uint64_t function, const Instruction& instruction) {
      if (own_.contains(function)) return;
      const uint64_t target = instruction.target;
      called.insert(target);
      if (unknown_entries_.contains(target))
        throw Unsafe{fmt::format("its entry point {} is unknown", code_.describe(target))};
      if ((inner_.contains(target) && instruction.is_direct()) ||
          (state_.contains(target) && updated_variables(function, code_).contains(target))) {
        throw Unsafe{fmt::format("part of it is inlined into {}", code_.describe(function))};
      }
    });
    check_empty_functions(called);
  }

 private:
  // Later releases, and forks such as Redis's, add functions that allocate or free.
  bool is_unknown_entry(uint64_t function) {
    const std::string_view name = code_.name_of(function);
    const auto has = [&](const char* word) { return name.find(word) != std::string_view::npos; };
    if (inner_.contains(function) || !(has("alloc") || has("free")) || has("stats") || has("Extension")) return false;
    const auto is_inner = [&](uint64_t each) { return inner_.contains(each); };
    return std::ranges::any_of(code_.reach({function}, allocator_.entry_addresses()), is_inner);
  }

  // Nothing is known of a program's own malloc, but that it must update something of its own.
  void add_state(const ModuleNames& names) {
    constexpr uint64_t kLargestTable = 4096;
    Addresses taken;
    for (const uint64_t function : allocator_.code) {
      for (const Instruction& instruction : code_.instructions(function)) {
        if (instruction.access == Access::address) taken.insert(instruction.target);
      }
      Addresses variables = updated_variables(function, code_);
      if (!variables.empty() && !allocator_.entries.contains(function)) inner_.insert(function);
      state_.merge(variables);
    }
    // It indexes its free lists, where a copy for one size would name a single element.
    for (const Elf64_Sym& symbol : names.symbols()) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size > kLargestTable ||
          !taken.contains(symbol.st_value))
        continue;
      for (uint64_t offset = 0; offset < symbol.st_size; offset += sizeof(uint32_t))
        state_.insert(symbol.st_value + offset);
    }
  }

  // The calls of an empty free are dropped without a trace, and a linker may merge it with other empty functions.
  void check_empty_functions(const Addresses& called) {
    for (const auto& [address, point] : allocator_.entries) {
      if (linked_entry(point.number).shape != Shape::frees || !does_nothing(address, code_)) continue;
      const auto is_entry = [&](uint64_t target) { return allocator_.entries.contains(target); };
      const bool is_dropped = linked_entry(point.number).function == protocol::Function::free &&
                              !called.contains(address) && std::ranges::any_of(called, is_entry);
      if (is_dropped || point.has_other_name) {
        throw Unsafe{
            fmt::format("its {} is empty, so the calls of it cannot be seen", linked_entry(point.number).name)};
      }
    }
  }

  const LinkedAllocator& allocator_;
  ModuleCode& code_;
  Addresses own_;    // The allocator's functions.
  Addresses inner_;  // Of those, the ones that only it may call.
  Addresses unknown_entries_;
  Addresses state_;  // The variables that only it may update.
};

}  // namespace

void check_for_bypasses(const LinkedAllocator& allocator, const ModuleNames& names, ModuleCode& code) {
  BypassSearch(allocator, names, code).run();
}

}  // namespace tracelens::patch
