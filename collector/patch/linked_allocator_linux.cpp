#include "collector/patch/linked_allocator.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "collector/inspect/module_file.h"
#include "interpose/protocol/allocator_entries.h"

namespace tracelens::patch {
namespace {

using allocator_entries::kLinkedEntryCount;
using allocator_entries::linked_entry;
using allocator_entries::Shape;
using Words = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view name, Words words) { return std::ranges::count(words, name) != 0; }
bool has_part(std::string_view name, Words parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

bool is_function(const Elf64_Sym& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC || ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
}

// A program's own my_mallocx must not make an allocator of all that starts with my_.
std::set<std::string> find_jemalloc_prefixes(const ModuleNames& names) {
  constexpr int kEnoughEvidence = 3;
  std::map<std::string_view, int> evidence;
  for (const Elf64_Sym& symbol : names.symbols()) {
    const std::string_view name = names.c_name_of(symbol);
    if (name.empty()) continue;
    const auto weigh = [&](std::string_view ending, int weight) {
      if (name.ends_with(ending)) evidence[name.substr(0, name.size() - ending.size())] += weight;
    };
    if (name.ends_with("allocx")) {
      for (const char* ending : {"mallocx", "rallocx", "xallocx", "sallocx", "nallocx", "sdallocx"}) weigh(ending, 1);
    }
    if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) weigh("malloc_message", kEnoughEvidence);
    if (is_one_of(name, {"je_malloc", "je_mallocx", "je_calloc", "_rjem_malloc", "_rjem_mallocx", "_rjem_calloc"})) {
      evidence[name.substr(0, name.rfind('_') + 1)] += kEnoughEvidence;
    }
  }
  std::set<std::string> prefixes;
  for (const auto& [prefix, weight] : evidence) {
    if (weight >= kEnoughEvidence) prefixes.emplace(prefix);
  }
  return prefixes;
}

enum class Claim : uint8_t { certain, if_it_is_the_allocators };
struct WantedName {
  uint16_t number;
  Claim claim;
};

std::unordered_map<std::string, WantedName> wanted_names(const Families& families) {
  std::unordered_map<std::string, WantedName> wanted;
  for (uint16_t number = 0; number < kLinkedEntryCount; ++number) {
    const std::string name = linked_entry(number).name;
    const bool is_standard = number < std::size(allocator_entries::kStandardEntries);
    if (is_standard || name.ends_with("allocx") || name.ends_with("_with_usize") || name.starts_with("mallctl")) {
      for (const std::string& prefix : families.jemalloc_prefixes) wanted[prefix + name] = {number, Claim::certain};
      if (is_standard && families.defines_malloc) wanted[name] = {number, Claim::certain};
    } else if (name.starts_with("mi_")) {
      if (families.mimalloc) wanted[name] = {number, Claim::certain};
    } else if (starts_with_any(name, {"tc_", "MallocExtension_"})) {
      if (families.tcmalloc) wanted[name] = {number, Claim::certain};
    } else if (starts_with_any(name, {"_Z", "__"}) ||
               (families.defines_malloc && (families.mimalloc || families.tcmalloc))) {
      // A program may have its own operator new, or use a name such as vfree for something else.
      wanted[name] = {number, Claim::if_it_is_the_allocators};
    }
  }
  return wanted;
}

// As against one that leaves the work to an entry point, or to another allocator.
bool does_the_work(uint64_t function, const LinkedAllocator& allocator, const Addresses& entries, ModuleCode& code) {
  if (allocator.families.is_known()) {
    const auto is_inner = [&](uint64_t each) { return each != function && allocator.code.contains(each); };
    const Addresses callees = code.callees(function);
    const bool forwards = callees.size() == 1 && entries.contains(*callees.begin());
    // Part of the C++ library may be linked in, and be reached from both sides.
    return !forwards && std::ranges::any_of(code.reach({function}, entries), [&](uint64_t each) {
      return is_inner(each) &&
             (code.name_of(each).empty() || is_named_as_allocators(allocator.families, code.name_of(each)));
    });
  }
  const auto is_work = [&](const Instruction& instruction) {
    return instruction.access >= Access::write ||
           (instruction.flow == Flow::call && allocator.code.contains(instruction.target));
  };
  const auto is_entry = [&](uint64_t callee) { return entries.contains(callee); };
  return std::ranges::none_of(code.callees(function), is_entry) &&
         std::ranges::any_of(code.instructions(function), is_work);
}

// Such as a wrapper that looks the next malloc up, or a browser's shim.
bool passes_calls_on(uint64_t malloc, ModuleCode& code) {
  using namespace std::string_view_literals;
  const auto is_through_pointer = [&](const Instruction& instruction) {
    const bool is_indirect = instruction.flow == Flow::indirect_call || instruction.flow == Flow::indirect_jump;
    return is_indirect && !code.is_import(instruction);
  };
  const auto calls_through_pointer = [&](uint64_t function) {
    return std::ranges::any_of(code.instructions(function), is_through_pointer);
  };
  if (!calls_through_pointer(malloc) && std::ranges::none_of(code.callees(malloc), calls_through_pointer)) return false;
  return has_part(code.file().content(code.file().section(".dynstr")), {"dlsym\0"sv, "dlvsym\0"sv});
}

void add_helpers(LinkedAllocator& allocator, const std::map<std::string_view, uint64_t>& addresses) {
  for (auto& [address, point] : allocator.entries) {
    const allocator_entries::Entry& entry = linked_entry(point.number);
    const char* name = entry.helper();
    // The hook on a linked-in operator new does without its twin.
    if (name == nullptr || entry.shape == Shape::allocates) continue;
    const auto helper = addresses.find(name);
    if (helper == addresses.end()) throw Unsafe{fmt::format("it has {} without {}", entry.name, name)};
    point.helper = helper->second;
  }
}

// A stripped executable exports only the functions that its libraries use.
void check_that_all_are_named(const Families& families, const ModuleNames& names, const ModuleCode& code) {
  if (!names.is_complete() && !families.is_known() && inspect::has_known_allocator(code.file())) {
    throw Unsafe{"it is stripped, and no debug file names all its entry points"};
  }
  for (const Elf64_Sym& symbol : names.symbols()) {
    const std::string_view name = names.name_of(symbol);
    if (starts_with_any(name, {"_Zn", "__size", "tcmalloc_"}) && has_part(name, {"hot_cold_t", "size_returning"})) {
      throw Unsafe{fmt::format("its entry point {} is unknown", name)};
    }
  }
}

}  // namespace

Addresses LinkedAllocator::entry_addresses() const {
  Addresses addresses;
  for (const auto& entry : entries) addresses.insert(entry.first);
  return addresses;
}

bool is_named_as_allocators(const Families& families, std::string_view name) {
  if (families.mimalloc && starts_with_any(name, {"mi_", "_mi_"})) return true;
  if (families.tcmalloc && (name.starts_with("tc_") ||
                            has_part(name, {"tcmalloc", "TCMalloc", "MallocExtension", "MallocHook", "SysAllocator",
                                            "MemoryRegionMap", "InitModule", "_GLOBAL__sub_I_malloc_extension"}))) {
    return true;
  }
  if (!families.jemalloc_prefixes.empty() && (name.starts_with("je_") || has_part(name, {"_je_", "fallback_impl"}))) {
    return true;
  }
  // What dlmalloc and its relatives offer besides.
  return families.defines_malloc &&
         starts_with_any(name, {"malloc_", "mallopt", "mallinfo", "independent_", "bulk_free", "realloc_in_place"});
}

Families find_families(const ModuleNames& names) {
  std::set<std::string_view> found;
  for (const Elf64_Sym& symbol : names.symbols()) {
    const std::string_view name = names.c_name_of(symbol);
    if (name.empty()) continue;
    const bool is_telling =
        starts_with_any(name, {"mi_", "_mi_malloc_generic", "tc_"}) ||
        is_one_of(name, {"malloc", "free", "Py_GetVersion", "gnu_get_libc_version", "_dl_allocate_tls", "mcheck"});
    if (is_function(symbol) && is_telling) found.insert(name);
  }
  const auto has = [&](Words words) {
    return std::ranges::any_of(words, [&](std::string_view name) { return found.contains(name); });
  };
  // Another copy of glibc, or of its helpers.
  if (has({"gnu_get_libc_version", "_dl_allocate_tls", "mcheck"})) return {};
  return {
      .jemalloc_prefixes = find_jemalloc_prefixes(names),
      // MySQL has functions of its own that start with mi_. Python's copy is traced as Python's allocator.
      .mimalloc =
          has({"_mi_malloc_generic", "mi_option_get", "mi_heap_malloc"}) && has({"mi_free"}) && !has({"Py_GetVersion"}),
      .tcmalloc = has({"tc_malloc", "tc_new"}) && has({"tc_free", "tc_delete"}) &&
                  has({"tc_version", "tc_set_new_mode", "tc_nallocx", "tc_new"}),
      .defines_malloc = has({"malloc"}) && has({"free"}),
  };
}

std::optional<LinkedAllocator> find_entry_points(const Families& families, const ModuleNames& names, ModuleCode& code) {
  check_that_all_are_named(families, names, code);
  const std::unordered_map<std::string, WantedName> wanted = wanted_names(families);
  LinkedAllocator allocator{families};
  std::map<uint64_t, EntryPoint> doubtful;
  std::map<std::string_view, uint64_t> addresses;
  for (const Elf64_Sym& symbol : names.symbols()) {
    constexpr size_t kLongestName = 100;
    const std::string_view name = names.name_of(symbol);
    if (!is_function(symbol) || name.size() > kLongestName) continue;
    // Link-time optimisation renames what is no longer exported.
    const auto known = wanted.find(std::string(name.substr(0, std::min(name.find(".lto_priv."), name.find(".llvm.")))));
    if (known == wanted.end() || name.ends_with(".cold")) continue;
    const auto [number, claim] = known->second;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) throw Unsafe{fmt::format("the loader chooses its {}", name)};
    addresses[linked_entry(number).name] = symbol.st_value;
    if (linked_entry(number).shape == Shape::not_hooked) continue;
    // Of two names for one function, the standard one is recorded.
    uint16_t& chosen = (claim == Claim::certain ? allocator.entries : doubtful)
                           .try_emplace(symbol.st_value, EntryPoint{number})
                           .first->second.number;
    chosen = std::min(chosen, number);
  }
  if (allocator.entries.empty()) return std::nullopt;
  if (!families.is_known() && passes_calls_on(addresses.at("malloc"), code)) return std::nullopt;

  const Addresses certain = allocator.entry_addresses();
  allocator.code = code.reach(certain);
  for (const auto& [address, point] : doubtful) {
    if (!certain.contains(address) && does_the_work(address, allocator, certain, code))
      allocator.entries[address] = point;
  }
  allocator.code = code.reach(allocator.entry_addresses());
  add_helpers(allocator, addresses);
  for (const Elf64_Sym& symbol : names.symbols()) {
    const auto entry = is_function(symbol) ? allocator.entries.find(symbol.st_value) : allocator.entries.end();
    if (entry != allocator.entries.end() && !wanted.contains(std::string(names.name_of(symbol)))) {
      entry->second.has_other_name |= !has_part(names.name_of(symbol), {"free", "alloc"});
    }
  }
  return allocator;
}

}  // namespace tracelens::patch
