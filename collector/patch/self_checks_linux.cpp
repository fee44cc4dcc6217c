// A program that compares its code in memory with a checksum would take a patch for damage. To read that code it must
// find it, and these are the ways of finding it that show in a file.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "collector/patch/proof.h"

namespace tracelens::patch {
namespace {

[[noreturn]] void refuse_as_self_checking(std::string_view evidence) {
  throw Unsafe{fmt::format("the program may compare its code with a checksum, since {}", evidence)};
}

bool is_loaded_section(const Elf64_Shdr& section) { return (section.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC; }

// tcmalloc takes the bounds of these to find its own frames in a stack.
bool is_section_of_tcmalloc(std::string_view name) {
  return name.ends_with("google_malloc") || name.ends_with("malloc_hook");
}

// The name that would mark the end of what this name starts, or "".
std::string name_of_end_marker(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"__start_", "__stop_"}, {"start", "end"}, {"begin", "end"}, {"first", "last"},
      {"Start", "End"},        {"Begin", "End"}, {"START", "END"}, {"BEGIN", "END"}};
  for (const auto& [start, end] : kWords) {
    if (const size_t at = name.find(start); at != name.npos) return std::string(name).replace(at, start.size(), end);
  }
  return {};
}

// Functions serve as markers too, as wolfCrypt_FIPS_first and FIPS_text_start do. Most pairs of functions are not.
bool may_be_marker(const Elf64_Sym& symbol, std::string_view name) {
  if (name.empty()) return false;
  // Those that start with a dot are annotations of the compiler's.
  if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) return !name.starts_with('.') && !is_section_of_tcmalloc(name);
  const auto is_in_name = [&](std::string_view word) { return name.find(word) != name.npos; };
  return !name.starts_with("_Z") &&
         std::ranges::any_of(std::array{"FIPS", "fips", "integrity", "checksum", "tamper"}, is_in_name);
}

// Whether it tests p_flags, the second half of a program header's first word, for PF_X.
bool selects_code_segments(const std::vector<Instruction>& instructions) {
  constexpr ptrdiff_t kLongestWayToTest = 3;
  // A compiler may test p_type in the same step, with a mask or against a value.
  constexpr uint64_t kTestsOfWholeWord[] = {uint64_t{PF_X} << 32 | UINT32_MAX, uint64_t{PF_R | PF_X} << 32 | PT_LOAD};
  for (auto load = instructions.begin(); load != instructions.end(); ++load) {
    if (std::ranges::count(kTestsOfWholeWord, load->constant) != 0) return true;
    const auto limit = load + std::min(kLongestWayToTest, instructions.end() - load);
    if (load->reads_second_half() && std::any_of(load, limit, std::mem_fn(&Instruction::tests_lowest_bit))) return true;
  }
  return false;
}

class SelfCheckSearch {
 public:
  SelfCheckSearch(const std::vector<Displacement>& patches, const ModuleNames& names, ModuleCode& code)
      : names_(names), code_(code), file_(code.file()) {
    for (const Displacement& patch : patches) entries_.insert(code.function_at(patch.address));
  }

  void run() {
    if (entries_.empty()) return;
    if (file_.section(".clickhouse.hash") != nullptr || file_.section(".note.ClickHouse.hash") != nullptr) {
      refuse_as_self_checking("it has ClickHouse's");
    }
    add_ends_of_sections();
    add_markers();
    add_ways_to_headers();
    search_code();
    search_constants();
    search_data();
  }

 private:
  bool has_entry_between(uint64_t start, uint64_t end) const {
    const auto entry = entries_.lower_bound(start);
    return entry != entries_.end() && *entry < end;
  }

  // The linker's `etext` and `__stop_SECTION`, which need no name unless something else starts there.
  void add_ends_of_sections() {
    const auto is_in_use = [&](uint64_t address) {
      return std::ranges::any_of(file_.sections(), [&](const Elf64_Shdr& section) {
        return is_loaded_section(section) && address - section.sh_addr < section.sh_size;
      });
    };
    for (const Elf64_Shdr& section : file_.sections()) {
      const uint64_t end = section.sh_addr + section.sh_size;
      if ((section.sh_flags & SHF_EXECINSTR) == 0 || is_section_of_tcmalloc(file_.name_of(section))) continue;
      const std::string_view name = file_.name_of(section);
      const uint64_t start = name.starts_with('.') ? 0 : section.sh_addr;
      if (has_entry_between(start, end) && !is_in_use(end)) ends_.insert(end);
    }
  }

  // Pairs such as BORINGSSL_bcm_text_start and _end count only if an entry point lies between them.
  void add_markers() {
    std::unordered_map<std::string_view, const Elf64_Sym*> markers;
    for (const Elf64_Sym& symbol : names_.symbols()) {
      const std::string_view name = names_.name_of(symbol);
      // It reads all the segments of its module.
      if (name == "SymCryptModuleVerifyIntegrity") refuse_as_self_checking(fmt::format("it has {}", name));
      if (name == "etext" || name == "_etext" || name == "__etext") ends_.insert(symbol.st_value);
      // The byte before an end marker is code too.
      if (may_be_marker(symbol, name) &&
          (code_.function_at(symbol.st_value) != 0 || code_.function_at(symbol.st_value - 1) != 0)) {
        markers[name] = &symbol;
      }
    }
    for (const auto& [name, start] : markers) {
      const auto end = markers.find(name_of_end_marker(name));
      if (end == markers.end() || end->second == start || !has_entry_between(start->st_value, end->second->st_value)) {
        continue;
      }
      if (ELF64_ST_TYPE(start->st_info) == STT_FUNC) {
        refuse_as_self_checking(fmt::format("the allocator lies between {} and {}", name, end->first));
      }
      ends_.insert(end->second->st_value);
    }
  }

  void add_ways_to_headers() {
    for (const char* function : {"dl_iterate_phdr", "getauxval", "dladdr"}) {
      ways_to_headers_.merge(code_.ways_to_import(function));
    }
    for (const Elf64_Sym& symbol : names_.symbols()) {
      const std::string_view name = names_.name_of(symbol);
      if (name == "__ehdr_start" || name == "__executable_start") ways_to_headers_.insert(symbol.st_value);
    }
  }

  // Programs take _start for the start of their code, and _fini for its end.
  Addresses bounds_by_habit() const {
    Addresses bounds;
    if (const uint64_t start = file_.header().e_entry; start != 0 && file_.section(".interp") != nullptr) {
      bounds.insert(start);
    }
    if (const Elf64_Shdr* fini = file_.section(".fini")) bounds.insert(fini->sh_addr);
    // A section of tcmalloc's may end where _fini starts.
    for (const Elf64_Shdr& section : file_.sections()) {
      if (is_section_of_tcmalloc(file_.name_of(section))) bounds.erase(section.sh_addr + section.sh_size);
    }
    return bounds;
  }

  // gprof only sizes its table by the bounds of the code, and musl's start-up code passes _fini on.
  bool is_start_up_code(uint64_t function) {
    Addresses ways;
    for (const char* name : {"monstartup", "__monstartup", "__libc_start_main"}) ways.merge(code_.ways_to_import(name));
    return std::ranges::any_of(code_.instructions(function),
                               [&](const Instruction& each) { return ways.contains(each.target); });
  }

  void search_data() const {
    // musl's start-up code has _fini in the table of addresses that Arm code loads from.
    const bool has_musl = file_.content(file_.section(".interp")).find("musl") != std::string::npos;
    Addresses bounds = has_musl ? Addresses() : bounds_by_habit();
    bounds.insert(ends_.begin(), ends_.end());
    code_.for_each_stored_address(
        bounds, [](uint64_t /*bound*/) { refuse_as_self_checking("it stores the address of its start or end"); });
  }

  // "r-xp" is how the kernel lists a mapping of code.
  void search_constants() const {
    const std::string constants = file_.content(file_.section(".rodata"));
    const auto has = [&](std::string_view text) {
      return memmem(constants.data(), constants.size(), text.data(), text.size()) != nullptr;
    };
    // tcmalloc has both, for the list of mappings in its heap profiles.
    if (has("r-xp") && has("/maps") && !find_families(names_).tcmalloc) {
      refuse_as_self_checking("it looks for it in /proc/self/maps");
    }
  }

  void search_code() {
    Addresses bounds = bounds_by_habit();
    bounds.insert(ends_.begin(), ends_.end());
    Addresses targets = entries_;
    targets.insert(bounds.begin(), bounds.end());
    targets.insert(ways_to_headers_.begin(), ways_to_headers_.end());
    Addresses header_users;
    code_.for_each_reference(targets, [&](uint64_t function, const Instruction& instruction) {
      const uint64_t target = instruction.target;
      if (ways_to_headers_.contains(target)) header_users.insert(function);
      if (entries_.contains(target) && instruction.access == Access::read) {
        refuse_as_self_checking(fmt::format("{} reads {}", code_.describe(function), code_.describe(target)));
      }
      if (bounds.contains(target) && !instruction.is_direct() && !is_start_up_code(function)) {
        refuse_as_self_checking(fmt::format("{} takes the address of its start or end", code_.describe(function)));
      }
    });
    for (const uint64_t user : header_users) check_user_of_headers(user);
  }

  // Unwinders and symbolizers read the headers too, but look for the segment with an address, whatever its flags.
  void check_user_of_headers(uint64_t user) {
    Addresses functions{user};
    for (const Instruction& instruction : code_.instructions(user)) {
      const uint64_t address =
          instruction.access == Access::address ? instruction.target : code_.address_in(instruction);
      const bool is_callback = address != 0 && code_.function_at(address) == address;
      if (is_callback) functions.insert(address);
    }
    for (const uint64_t function : functions) {
      for (const Instruction& instruction : check_for_segments(function)) {
        if (instruction.is_direct() && !code_.is_import(instruction) &&
            code_.function_at(instruction.target) == instruction.target) {
          check_for_segments(instruction.target);
        }
      }
    }
  }

  // Returns its instructions.
  std::vector<Instruction> check_for_segments(uint64_t function) {
    std::vector<Instruction> instructions = code_.decode(function).value_or(std::vector<Instruction>());
    if (selects_code_segments(instructions)) {
      refuse_as_self_checking(fmt::format("{} looks for the segments that hold it", code_.describe(function)));
    }
    return instructions;
  }

  const ModuleNames& names_;
  ModuleCode& code_;
  const symbols::ElfFile& file_;
  Addresses entries_;
  Addresses ends_;             // Of ranges of code that hold an entry point.
  Addresses ways_to_headers_;  // What code refers to if it gets at the module's program headers.
};

}  // namespace

void check_for_self_checks(const std::vector<Displacement>& patches, const ModuleNames& names, ModuleCode& code) {
  SelfCheckSearch(patches, names, code).run();
}

}  // namespace tracelens::patch
