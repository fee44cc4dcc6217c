#include "collector/symbols/native/tail_jumps.h"

#include <cstring>
#include <unordered_map>

#include "collector/symbols/native/elf_file.h"

namespace tracelens::symbols {
namespace {

// Wrappers are short, and the bound keeps a large library cheap.
constexpr uint64_t kLongestWrapper = 1024;
constexpr uint64_t kStubSize = 16;

// Where an instruction goes: to an address, or to the one that a slot of the global offset table holds.
struct Jump {
  uint64_t target = 0;
  bool through_slot = false;
};

template <class Number>
Number number_at(std::string_view code, size_t offset) {
  Number number = 0;
  if (offset + sizeof number <= code.size()) std::memcpy(&number, &code[offset], sizeof number);
  return number;
}

// Instructions have no fixed length, so every byte is tried. Chance hardly ever gives the exact address of an import.
std::optional<Jump> x86_64_jump(std::string_view code, uint64_t address) {
  if (code.size() >= 5 && code.starts_with('\xE9')) return Jump{address + 5 + number_at<int32_t>(code, 1)};
  if (code.size() < 6) return std::nullopt;
  uint64_t target = address + 6 + number_at<int32_t>(code, 2);
  if (code.starts_with("\xFF\x25")) return Jump{target, true};
  bool conditional = code.starts_with('\x0F') && (code[1] & 0xF0) == 0x80;
  return conditional ? std::optional(Jump{target}) : std::nullopt;
}

int64_t sign_extended(uint64_t value, int bits) { return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits); }

std::optional<Jump> aarch64_jump(std::string_view code, uint64_t address) {
  if (address % 4 != 0) return std::nullopt;
  auto first = number_at<uint32_t>(code, 0);
  auto second = number_at<uint32_t>(code, 4);
  if (first >> 26 == 0b000101) return Jump{address + sign_extended(first, 26) * 4};  // b
  bool adrp_x16 = (first & 0x9F00001F) == 0x90000010;
  bool ldr_x17 = (second & 0xFFC003FF) == 0xF9400211;
  if (!adrp_x16 || !ldr_x17) return std::nullopt;
  int64_t pages = sign_extended((first >> 5 & 0x7FFFF) << 2 | (first >> 29 & 3), 21);
  return Jump{(address & ~uint64_t{0xFFF}) + pages * 4096 + uint64_t{second >> 10 & 0xFFF} * 8, true};
}

class Library {
 public:
  explicit Library(const ElfFile& elf)
      : elf_(elf),
        symbols_(records<Elf64_Sym>(elf.content(elf.section(".dynsym")))),
        names_(elf.content(elf.section(".dynstr"))) {
    for (const char* table : {".rela.plt", ".rela.dyn"}) {
      for (const auto& relocation : records<Elf64_Rela>(elf.content(elf.section(table)))) {
        if (size_t symbol = ELF64_R_SYM(relocation.r_info)) slots_[relocation.r_offset] = symbol;
      }
    }
  }

  TailJumps tail_jumps() const {
    TailJumps found;
    for (const Elf64_Sym& symbol : symbols_) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size > kLongestWrapper) continue;
      for (Jump jump : jumps_in(symbol.st_value, symbol.st_size)) {
        if (!jump.through_slot) jump = follow_stub(jump.target);
        auto slot = slots_.find(jump.target);
        if (!jump.through_slot || slot == slots_.end() || slot->second >= symbols_.size()) continue;
        found.emplace(string_at(names_, symbol.st_name), string_at(names_, symbols_[slot->second].st_name));
      }
    }
    return found;
  }

 private:
  std::vector<Jump> jumps_in(uint64_t address, uint64_t size) const {
    std::vector<Jump> jumps;
    for (const Elf64_Shdr& section : elf_.sections()) {
      if ((section.sh_flags & SHF_EXECINSTR) == 0 || address - section.sh_addr >= section.sh_size) continue;
      std::string code = elf_.file().read(section.sh_offset + (address - section.sh_addr), size);
      auto decode = elf_.header().e_machine == EM_AARCH64 ? aarch64_jump : x86_64_jump;
      for (size_t i = 0; i < code.size(); ++i) {
        if (auto jump = decode(std::string_view(code).substr(i), address + i)) jumps.push_back(*jump);
      }
    }
    return jumps;
  }

  // The first jump of an entry of the procedure linkage table.
  Jump follow_stub(uint64_t address) const {
    for (const Elf64_Shdr* table : stub_tables_) {
      if (table == nullptr || address - table->sh_addr >= table->sh_size) continue;
      if (std::vector<Jump> jumps = jumps_in(address, kStubSize); !jumps.empty()) return jumps.front();
    }
    return {};
  }

  const ElfFile& elf_;
  std::vector<Elf64_Sym> symbols_;
  std::string names_;
  std::vector<const Elf64_Shdr*> stub_tables_{elf_.section(".plt"), elf_.section(".plt.sec"), elf_.section(".plt.got")};
  std::unordered_map<uint64_t, size_t> slots_;  // The symbol that each one is bound to.
};

}  // namespace

TailJumps read_tail_jumps(std::optional<InputFile> library) {
  std::optional<ElfFile> elf = ElfFile::open(std::move(library));
  return elf ? Library(*elf).tail_jumps() : TailJumps();
}

}  // namespace tracelens::symbols
