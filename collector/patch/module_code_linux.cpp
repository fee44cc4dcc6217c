#include "collector/patch/module_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/demangle.h"
#include "collector/symbols/native/debug_files.h"

namespace tracelens::patch {
namespace {

bool section_holds(const Elf64_Shdr* section, uint64_t address) {
  return address - section->sh_addr < section->sh_size;
}
bool is_code_section(const Elf64_Shdr& section) { return (section.sh_flags & SHF_EXECINSTR) != 0; }

constexpr size_t kStride = 16;

// Whether four bytes that start among the first kStride could be an address in a range, or a distance to one that
// counts from their end. `address` is that of the first. It looks at all of them at once.
bool may_lead_into(const char* bytes, uint32_t address, uint32_t lowest, uint32_t extent) {
  using Four = uint32_t __attribute__((vector_size(kStride)));
  Four found{};
#pragma GCC unroll 4
  for (uint32_t first = 0; first < sizeof(uint32_t); ++first) {
    Four numbers;
    std::memcpy(&numbers, bytes + first, sizeof numbers);
    numbers -= lowest;
    found |= Four((numbers <= extent) | (numbers + Four{4, 8, 12, 16} + (address + first) <= extent));
  }
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(found);
  return (halves[0] | halves[1]) != 0;
}

}  // namespace

ModuleNames::ModuleNames(const symbols::ElfFile& module, const std::string& path) {
  if (const Elf64_Shdr* table = module.section(".symtab")) {
    read(module, table);
    return;
  }
  const std::optional<symbols::DebugFile> debug = symbols::DebugFinder(path).debug_file(&module, module.build_id());
  const Elf64_Shdr* table = debug ? debug->elf.section(".symtab") : nullptr;
  is_complete_ = table != nullptr;
  is_complete_ ? read(debug->elf, table) : read(module, module.section(".dynsym"));
}

void ModuleNames::read(const symbols::ElfFile& file, const Elf64_Shdr* table) {
  if (table == nullptr || table->sh_link >= file.sections().size()) return;
  text_ = file.content(&file.sections()[table->sh_link]);
  symbols_ = symbols::records<Elf64_Sym>(file.content(table));
  std::erase_if(symbols_, [](const Elf64_Sym& symbol) { return symbol.st_shndx == SHN_UNDEF; });
}

ModuleCode::ModuleCode(const symbols::ElfFile& file, const ModuleNames& names) : file_(file), names_(names) {
  for (const char* name : {".plt", ".plt.sec", ".plt.got", ".got", ".got.plt"}) {
    if (const Elf64_Shdr* section = file.section(name)) import_tables_.push_back(section);
  }
  for (const Elf64_Sym& symbol : names.symbols()) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) functions_.push_back({symbol.st_value, symbol.st_size, &symbol});
  }
  add_unwind_index();
  for (const Elf64_Shdr& section : file.sections()) {
    if (is_code_section(section)) functions_.push_back({section.sh_addr});
  }
  // Of those that share an address, the first has a name if any has.
  std::ranges::stable_sort(functions_, {}, &Function::start);
  const auto is_same = [](const Function& one, const Function& other) { return one.start == other.start; };
  functions_.erase(std::unique(functions_.begin(), functions_.end(), is_same), functions_.end());
}

// It lists the functions of a stripped file too.
void ModuleCode::add_unwind_index() {
  constexpr std::string_view kUsualEncodings("\x01\x1b\x03\x3b");
  constexpr size_t kHeaderWords = 3;
  const Elf64_Shdr* section = file_.section(".eh_frame_hdr");
  const std::string table = file_.content(section);
  if (!table.starts_with(kUsualEncodings)) return;
  const std::vector<int32_t> words = symbols::records<int32_t>(table);
  for (size_t at = kHeaderWords; at < words.size(); at += 2) functions_.push_back({section->sh_addr + words[at]});
}

const Elf64_Shdr* ModuleCode::section_at(uint64_t address) const {
  const auto section = std::ranges::find_if(file_.sections(), [&](const Elf64_Shdr& each) {
    return (each.sh_flags & SHF_ALLOC) != 0 && each.sh_type != SHT_NOBITS && section_holds(&each, address);
  });
  return section != file_.sections().end() ? &*section : nullptr;
}

std::string ModuleCode::bytes(uint64_t address, uint64_t count) const {
  const Elf64_Shdr* section = section_at(address);
  if (section == nullptr) return {};
  const uint64_t offset = address - section->sh_addr;
  return file_.file().read(section->sh_offset + offset, std::min(count, section->sh_size - offset));
}

const ModuleCode::Function* ModuleCode::find(uint64_t address) const {
  const auto next = std::ranges::upper_bound(functions_, address, {}, &Function::start);
  const Elf64_Shdr* section = section_at(address);
  return next != functions_.begin() && section != nullptr && is_code_section(*section) ? &*std::prev(next) : nullptr;
}

uint64_t ModuleCode::function_at(uint64_t address) const {
  const Function* function = find(address);
  return function != nullptr ? function->start : 0;
}

uint64_t ModuleCode::limit_of(uint64_t function) const {
  const Function* found = find(function);
  if (found == nullptr) return function;
  const Elf64_Shdr* section = section_at(function);
  return std::min(section->sh_addr + section->sh_size, found != &functions_.back() ? found[1].start : UINT64_MAX);
}

std::string_view ModuleCode::name_of(uint64_t function) const {
  const Function* found = find(function);
  return found != nullptr && found->symbol != nullptr ? names_.name_of(*found->symbol) : "";
}

std::string ModuleCode::describe(uint64_t function) const {
  const std::string name(name_of(function));
  return name.empty() ? fmt::format("the function at {:#x}", function) : demangle(name.c_str());
}

std::optional<std::vector<Instruction>> ModuleCode::decode(uint64_t function) const {
  const Function* found = find(function);
  if (found == nullptr) return std::nullopt;
  const uint64_t room = limit_of(function) - function;
  const std::string code = bytes(function, found->size != 0 ? std::min(found->size, room) : room);
  return is_arm() ? decode_arm(code, function) : decode_x86(code, function);
}

const std::vector<Instruction>& ModuleCode::instructions(uint64_t function) {
  if (const auto known = decoded_.find(function); known != decoded_.end()) return known->second;
  std::optional<std::vector<Instruction>> found = decode(function);
  if (!found) throw Unsafe{fmt::format("{} has an instruction that is not understood", describe(function))};
  return decoded_[function] = std::move(*found);
}

void ModuleCode::for_each_relocation(
    const std::function<void(const Elf64_Rela&, const Elf64_Sym&, std::string_view name)>& visit) const {
  const std::vector<Elf64_Sym> dynamic = symbols::records<Elf64_Sym>(file_.content(file_.section(".dynsym")));
  const std::string text = file_.content(file_.section(".dynstr"));
  for (const Elf64_Shdr& section : file_.sections()) {
    if (section.sh_type != SHT_RELA || (section.sh_flags & SHF_ALLOC) == 0) continue;
    for (const Elf64_Rela& relocation : symbols::records<Elf64_Rela>(file_.content(&section))) {
      const size_t number = ELF64_R_SYM(relocation.r_info);
      if (number == 0 || number >= dynamic.size()) continue;
      visit(relocation, dynamic[number], symbols::string_at(text, dynamic[number].st_name));
    }
  }
}

Addresses ModuleCode::ways_to_import(std::string_view name) const {
  Addresses slots;
  for_each_relocation([&](const Elf64_Rela& relocation, const Elf64_Sym& /*symbol*/, std::string_view each) {
    if (each == name) slots.insert(relocation.r_offset);
  });
  Addresses ways = slots;
  for (const Elf64_Shdr* table : import_tables_) {
    if (slots.empty() || !is_code_section(*table)) continue;
    const std::string code = file_.content(table);
    const auto stubs = is_arm() ? decode_arm(code, table->sh_addr) : decode_x86(code, table->sh_addr);
    uint64_t stub = table->sh_addr;
    for (const Instruction& instruction : stubs.value_or(std::vector<Instruction>())) {
      if (slots.contains(instruction.target)) ways.insert(stub);
      if (instruction.is_padding || !instruction.falls_through()) stub = instruction.end();
    }
  }
  return ways;
}

bool ModuleCode::is_import(const Instruction& instruction) const {
  return instruction.flow != Flow::next && std::ranges::any_of(import_tables_, [&](const Elf64_Shdr* table) {
           return section_holds(table, instruction.target);
         });
}

Addresses ModuleCode::callees(uint64_t function) {
  Addresses found;
  const uint64_t limit = limit_of(function);
  for (const Instruction& instruction : instructions(function)) {
    const bool leaves = instruction.target < function || instruction.target >= limit;
    if (instruction.is_direct() && leaves && !is_import(instruction)) found.insert(function_at(instruction.target));
  }
  found.erase(0);
  return found;
}

Addresses ModuleCode::reach(Addresses functions, const Addresses& barriers) {
  for (std::vector<uint64_t> to_follow(functions.begin(), functions.end()); !to_follow.empty();) {
    const uint64_t function = to_follow.back();
    to_follow.pop_back();
    for (const uint64_t callee : callees(function)) {
      if (!barriers.contains(callee) && functions.insert(callee).second) to_follow.push_back(callee);
    }
  }
  return functions;
}

// The functions in which any four bytes could be a target, or a distance to one. That is far quicker than decoding
// them all.
Addresses ModuleCode::suspects(const Addresses& targets) const {
  constexpr uint64_t kPieceBytes = 256 << 10;
  // An immediate of up to this length may follow the distance.
  constexpr uint64_t kLongestImmediate = 4;
  const uint64_t highest = *targets.rbegin();
  const auto lowest = static_cast<uint32_t>(*targets.begin() - kLongestImmediate);
  const auto extent =
      static_cast<uint32_t>(std::min<uint64_t>(highest - *targets.begin() + kLongestImmediate, UINT32_MAX));
  const bool has_constants = is_at_fixed_address();
  std::vector<bool> may_be_target(1 << 20);
  for (const uint64_t target : targets) {
    for (uint64_t back = 0; back <= kLongestImmediate; ++back) may_be_target[(target - back) % (1 << 20)] = true;
  }
  Addresses found;
  for (const Elf64_Shdr& section : file_.sections()) {
    for (uint64_t offset = 0; is_code_section(section) && offset < section.sh_size; offset += kPieceBytes) {
      const uint64_t start = section.sh_addr + offset;
      const std::string piece = bytes(start, kPieceBytes + sizeof(int32_t) - 1);
      if (piece.empty()) break;
      for (size_t at = 0; at + sizeof(int32_t) <= piece.size(); ++at) {
        const bool starts_stride = at % kStride == 0 && at + kStride + sizeof(int32_t) - 1 <= piece.size();
        if (starts_stride && !may_lead_into(piece.data() + at, static_cast<uint32_t>(start + at), lowest, extent)) {
          at += kStride - 1;
          continue;
        }
        int32_t distance = 0;
        std::memcpy(&distance, piece.data() + at, sizeof distance);
        const uint64_t address = start + at + sizeof distance + distance;
        const auto constant = static_cast<uint32_t>(distance);
        if (has_constants && may_be_target[constant % (1 << 20)] && targets.contains(constant)) {
          // Such bytes are often data between functions, which cannot be decoded.
          if (const uint64_t function = function_at(start + at); decode(function)) found.insert(function);
        }
        if (!may_be_target[address % (1 << 20)] || address > highest) continue;
        if (*targets.lower_bound(address) - address <= kLongestImmediate) found.insert(function_at(start + at));
      }
    }
  }
  return found;
}

void ModuleCode::for_each_reference(const Addresses& targets,
                                    const std::function<void(uint64_t function, const Instruction&)>& visit) {
  if (targets.empty()) return;
  const auto search = [&](uint64_t function, const std::vector<Instruction>& all) {
    for (const Instruction& instruction : all) {
      const bool has_target = instruction.is_direct() || instruction.access != Access::none;
      if (has_target && targets.contains(instruction.target)) visit(function, instruction);
      if (const uint64_t address = address_in(instruction); address != 0 && targets.contains(address)) {
        visit(function, {.address = instruction.address, .target = address, .access = Access::address});
      }
    }
  };
  if (!is_arm()) {
    for (const uint64_t function : suspects(targets)) search(function, instructions(function));
    return;
  }
  for (const Function& function : functions_) {
    if (const auto all = decode(function.start)) search(function.start, *all);
  }
}

void ModuleCode::for_each_stored_address(const Addresses& targets,
                                         const std::function<void(uint64_t address)>& visit) const {
  if (targets.empty()) return;
  const auto check = [&, lowest = *targets.begin(), highest = *targets.rbegin()](uint64_t address) {
    if (address >= lowest && address <= highest && targets.contains(address)) visit(address);
  };
  for (const Elf64_Shdr& section : file_.sections()) {
    // Where the module can move, an address is in a relocation or in a word that the loader writes to.
    const bool may_hold_addresses = is_at_fixed_address() || (section.sh_flags & SHF_WRITE) != 0;
    const bool is_data = (section.sh_type == SHT_PROGBITS && may_hold_addresses) || section.sh_type == SHT_RELA;
    if (!is_data || (section.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC || section.sh_addralign < 8) continue;
    for (const uint64_t word : symbols::records<uint64_t>(file_.content(&section))) check(word);
  }
  for_each_relocation([&](const Elf64_Rela& relocation, const Elf64_Sym& symbol, std::string_view /*name*/) {
    if (symbol.st_shndx != SHN_UNDEF) check(symbol.st_value + relocation.r_addend);
  });
}

}  // namespace tracelens::patch
