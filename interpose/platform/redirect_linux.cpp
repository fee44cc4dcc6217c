// Hooks for calls that preloading does not catch, made by editing the loader's tables in memory.
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "interpose/platform/elf_linux.h"
#include "interpose/platform/platform.h"
#include "interpose/platform/system_calls_linux.h"

namespace tracelens::platform {
namespace {

class DynamicSection {
 public:
  explicit DynamicSection(const Module& module) : module_(module) {
    for (const Segment& segment : segments(module)) {
      if (segment.p_type == PT_DYNAMIC) entries_ = reinterpret_cast<const ElfW(Dyn)*>(module.bias + segment.p_vaddr);
    }
  }

  uintptr_t value(int64_t tag) const {
    for (const auto* entry = entries_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
  }

  // Some loaders add the bias to these entries, and some leave them as they are in the file.
  template <class T>
  T* table(int64_t tag) const {
    const uintptr_t address = value(tag);
    return reinterpret_cast<T*>(address == 0 || module_.contains(address) ? address : address + module_.bias);
  }

 private:
  const Module& module_;
  const ElfW(Dyn) * entries_ = nullptr;
};

// `accepts(symbol, version)` chooses among the definitions that have this name.
template <class Accepts>
    ElfW(Sym) * find_definition(const Module& module, const char* name, Accepts accepts) {
  const DynamicSection dynamic(module);
  const auto* hashes = dynamic.table<const uint32_t>(DT_GNU_HASH);
  if (hashes == nullptr || hashes[0] == 0) return nullptr;
  uint32_t hash = 5381;
  for (const char* letter = name; *letter != '\0'; ++letter) hash = hash * 33 + static_cast<uint8_t>(*letter);
  const uint32_t* buckets = hashes + 4 + hashes[2] * (sizeof(ElfW(Addr)) / 4);
  const uint32_t* chain = buckets + hashes[0] - hashes[1];
  auto* symbols = dynamic.table<ElfW(Sym)>(DT_SYMTAB);
  const auto* versions = dynamic.table<const ElfW(Versym)>(DT_VERSYM);
  for (uint32_t number = buckets[hash % hashes[0]]; number != 0; number = (chain[number] & 1) != 0 ? 0 : number + 1) {
    ElfW(Sym)& symbol = symbols[number];
    if ((chain[number] | 1) == (hash | 1) && symbol.st_shndx != SHN_UNDEF &&
        accepts(symbol, versions != nullptr ? versions[number] : 0) &&
        strcmp(dynamic.table<const char>(DT_STRTAB) + symbol.st_name, name) == 0) {
      return &symbol;
    }
  }
  return nullptr;
}

bool is_plain_function(const ElfW(Sym) & symbol, ElfW(Versym) /*version*/) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
}

constexpr ElfW(Versym) kOnlyForOldPrograms = 0x8000;

bool is_current_function(const ElfW(Sym) & symbol, ElfW(Versym) version) {
  return (version & kOnlyForOldPrograms) == 0 &&
         (is_plain_function(symbol, version) || ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC);
}

int protection_at(const Module& module, uintptr_t address) {
  int protection = PROT_READ;
  for (const Segment& segment : segments(module)) {
    const uintptr_t start = module.bias + segment.p_vaddr;
    if (address - start >= segment.p_memsz) continue;
    if (segment.p_type == PT_GNU_RELRO && address < ((start + segment.p_memsz) & ~(page_size() - 1))) return PROT_READ;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) protection |= PROT_WRITE;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) protection |= PROT_EXEC;
  }
  return protection;
}

// Calls `write()` while the words from `first` to `last`, which lie in one segment, may be written.
template <class Write>
void with_writable(const Module& module, const ElfW(Addr) * first, const ElfW(Addr) * last, Write write) {
  const auto address = reinterpret_cast<uintptr_t>(first);
  const uintptr_t start = address & ~(page_size() - 1);
  const size_t bytes = (reinterpret_cast<uintptr_t>(last) & ~(page_size() - 1)) + page_size() - start;
  const int protection = protection_at(module, address);
  if (system_call(SYS_mprotect, start, bytes, protection | PROT_WRITE) != 0) return;
  write();
  system_call(SYS_mprotect, start, bytes, protection);
}

void overwrite(const Module& module, ElfW(Addr) * word, uintptr_t value) {
  with_writable(module, word, word, [&] { *word = value; });
}

// The word that tells the loader where a function is, or null.
ElfW(Addr) * place_of_function(const Module& module, const char* name) {
  ElfW(Sym)* symbol = find_definition(module, name, is_current_function);
  if (symbol == nullptr || !is_plain_function(*symbol, 0)) symbol = find_definition(module, name, is_plain_function);
  return symbol != nullptr ? &symbol->st_value : nullptr;
}

// Calls `visit(word, name)` for each word that the loader binds to a symbol. `name()` costs more reads.
template <class Visit>
void for_each_reference(const Module& module, Visit visit) {
  const DynamicSection dynamic(module);
  const auto* symbols = dynamic.table<const ElfW(Sym)>(DT_SYMTAB);
  const auto* names = dynamic.table<const char>(DT_STRTAB);
  const auto visit_table = [&](int64_t table, int64_t bytes, size_t skipped) {
    const std::span entries(dynamic.table<const ElfW(Rela)>(table), dynamic.value(bytes) / sizeof(ElfW(Rela)));
    for (const auto& entry : entries.subspan(std::min(skipped, entries.size()))) {
      const size_t symbol = ELF64_R_SYM(entry.r_info);
      auto* word = reinterpret_cast<ElfW(Addr)*>(module.bias + entry.r_offset);
      if (symbol != 0 && entry.r_offset % sizeof *word == 0)
        visit(word, [&] { return names + symbols[symbol].st_name; });
    }
  };
  // Those that name no symbol come first, and are nearly all in a large module.
  visit_table(DT_RELA, DT_RELASZ, dynamic.value(DT_RELACOUNT));
  visit_table(DT_JMPREL, DT_PLTRELSZ, 0);
}

bool is_import(const ElfW(Sym) & symbol, bool only_weak) {
  return symbol.st_shndx == SHN_UNDEF && (!only_weak || ELF64_ST_BIND(symbol.st_info) == STB_WEAK);
}

// The symbols that a module takes from others are among these.
std::span<const ElfW(Sym)> leading_symbols(const DynamicSection& dynamic) {
  // The second word of either table counts symbols: those that come before the defined ones, or all.
  const auto* hashes = dynamic.table<const uint32_t>(dynamic.value(DT_GNU_HASH) != 0 ? DT_GNU_HASH : DT_HASH);
  const auto* symbols = dynamic.table<const ElfW(Sym)>(DT_SYMTAB);
  size_t count = hashes != nullptr ? hashes[1] : 0;
  // GNU ld writes 1 for a module that defines nothing. Only the relocations tell then.
  if (count == 1) {
    for (const auto& [table, bytes] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
      for (const auto& entry :
           std::span(dynamic.table<const ElfW(Rela)>(table), dynamic.value(bytes) / sizeof(ElfW(Rela)))) {
        count = std::max<size_t>(count, ELF64_R_SYM(entry.r_info) + 1);
      }
    }
  }
  return {symbols, count};
}

// The name of the version that a module asks for by this number, or "".
const char* needed_version(const DynamicSection& dynamic, ElfW(Versym) number) {
  const char* entry = dynamic.table<const char>(DT_VERNEED);
  for (uintptr_t left = dynamic.value(DT_VERNEEDNUM); left > 0; --left) {
    const auto* library = reinterpret_cast<const ElfW(Verneed)*>(entry);
    const char* item = entry + library->vn_aux;
    for (int count = library->vn_cnt; count > 0; --count) {
      const auto* version = reinterpret_cast<const ElfW(Vernaux)*>(item);
      if (version->vna_other == number) return dynamic.table<const char>(DT_STRTAB) + version->vna_name;
      item += version->vna_next;
    }
    entry += library->vn_next;
  }
  return "";
}

// Calls `visit` for each redirection from this address.
class RedirectionsByAddress {
 public:
  explicit RedirectionsByAddress(std::span<const Redirection> all) : all_(all) {
    for (const Redirection& redirection : all) {
      lowest_ = std::min(lowest_, reinterpret_cast<uintptr_t>(redirection.from));
      highest_ = std::max(highest_, reinterpret_cast<uintptr_t>(redirection.from));
    }
  }

  template <class Visit>
  void for_each_from(uintptr_t address, Visit visit) const {
    if (address < lowest_ || address > highest_) return;
    for (const Redirection& redirection : all_) {
      if (address == reinterpret_cast<uintptr_t>(redirection.from)) visit(redirection);
    }
  }

 private:
  std::span<const Redirection> all_;
  uintptr_t lowest_ = UINTPTR_MAX;
  uintptr_t highest_ = 0;
};

}  // namespace

void* exported_function(const Module& module, const char* name) {
  const ElfW(Sym)* symbol = find_definition(module, name, is_current_function);
  if (symbol == nullptr) return nullptr;
  void* address = reinterpret_cast<void*>(module.bias + symbol->st_value);
  // An indirect function's address is that of a resolver, which picks the code for this CPU.
  return is_plain_function(*symbol, 0) ? address : reinterpret_cast<void* (*)(uint64_t)>(address)(getauxval(AT_HWCAP));
}

Definition find_symbol(const Module& module, const char* name) {
  const ElfW(Sym)* symbol =
      find_definition(module, name, [](const ElfW(Sym)& /*symbol*/, int /*version*/) { return true; });
  return symbol != nullptr ? Definition{module.bias + symbol->st_value, symbol->st_size} : Definition{};
}

bool can_find_symbols(const Module& module) { return DynamicSection(module).value(DT_GNU_HASH) != 0; }

void* redirect_definition(const Module& module, const char* name, const void* hook) {
  ElfW(Addr)* place = place_of_function(module, name);
  if (place == nullptr) return nullptr;
  const uintptr_t original = module.bias + *place;
  if (hook != nullptr) overwrite(module, place, reinterpret_cast<uintptr_t>(hook) - module.bias);
  return reinterpret_cast<void*>(original);
}

void redirect_definitions(const Module& module, std::span<const Redirection> redirections) {
  const auto for_each_place = [&](auto visit) {
    for (const Redirection& redirection : redirections) {
      if (ElfW(Addr)* place = place_of_function(module, redirection.name)) visit(place, redirection.to);
    }
  };
  const ElfW(Addr)* first = nullptr;
  const ElfW(Addr)* last = nullptr;
  for_each_place([&](const ElfW(Addr) * place, const void* /*to*/) {
    first = first != nullptr ? std::min(first, place) : place;
    last = std::max(last, place);
  });
  if (first == nullptr) return;
  with_writable(module, first, last, [&] {
    for_each_place([&](ElfW(Addr) * place, const void* to) { *place = reinterpret_cast<uintptr_t>(to) - module.bias; });
  });
}

void redirect_references(const Module& module, std::span<const Redirection> redirections) {
  const RedirectionsByAddress wanted(redirections);
  for_each_reference(module, [&](ElfW(Addr) * word, auto name) {
    wanted.for_each_from(*word, [&](const Redirection& redirection) {
      if (strcmp(name(), redirection.name) == 0) overwrite(module, word, reinterpret_cast<uintptr_t>(redirection.to));
    });
  });
}

void redirect_references(const Redirection* redirections, size_t count) {
  for_each_module([&](const Module& module) { redirect_references(module, {redirections, count}); });
}

void redirect_weak_references(std::span<const Redirection> redirections) {
  for_each_module([&](const Module& module) {
    // Far fewer to look at than its references.
    const DynamicSection dynamic(module);
    const auto* names = dynamic.table<const char>(DT_STRTAB);
    const auto is_meant = [&](const ElfW(Sym) & symbol) {
      return is_import(symbol, true) && std::ranges::any_of(redirections, [&](const Redirection& redirection) {
               return strcmp(names + symbol.st_name, redirection.name) == 0;
             });
    };
    if (std::ranges::any_of(leading_symbols(dynamic), is_meant)) redirect_references(module, redirections);
  });
}

void overwrite_word(const Module& module, uintptr_t* word, uintptr_t value) { overwrite(module, word, value); }

void redirect_constants(const Module& module, std::span<const Redirection> redirections) {
  const RedirectionsByAddress wanted(redirections);
  for (const Segment& segment : segments(module)) {
    if (segment.p_type != PT_GNU_RELRO) continue;
    auto* words = reinterpret_cast<ElfW(Addr)*>(module.bias + segment.p_vaddr);
    for (ElfW(Addr) & word : std::span(words, segment.p_memsz / sizeof *words)) {
      wanted.for_each_from(word, [&](const Redirection& redirection) {
        overwrite(module, &word, reinterpret_cast<uintptr_t>(redirection.to));
      });
    }
  }
}

void for_each_import(const Module& module, bool only_weak, void (*visit)(const char* name)) {
  const DynamicSection dynamic(module);
  const auto* names = dynamic.table<const char>(DT_STRTAB);
  for (const ElfW(Sym) & symbol : leading_symbols(dynamic)) {
    if (is_import(symbol, only_weak)) visit(names + symbol.st_name);
  }
}

const char* imported_version(const Module& module, const char* name) {
  const DynamicSection dynamic(module);
  const auto* versions = dynamic.table<const ElfW(Versym)>(DT_VERSYM);
  const auto symbols = leading_symbols(dynamic);
  const auto import = std::ranges::find_if(symbols, [&](const ElfW(Sym) & symbol) {
    return symbol.st_shndx == SHN_UNDEF && strcmp(dynamic.table<const char>(DT_STRTAB) + symbol.st_name, name) == 0;
  });
  if (import == symbols.end()) return nullptr;
  return versions != nullptr ? needed_version(dynamic, versions[import - symbols.begin()]) : "";
}

void* older_function(const Module& module, const char* name) {
  const ElfW(Sym)* older = find_definition(module, name, [](const ElfW(Sym)& /*symbol*/, ElfW(Versym) number) {
    return (number & kOnlyForOldPrograms) != 0;
  });
  return older != nullptr ? reinterpret_cast<void*>(module.bias + older->st_value) : nullptr;
}

uintptr_t* call_slot(const Module& module, const char* name) {
  const DynamicSection dynamic(module);
  const auto* symbols = dynamic.table<const ElfW(Sym)>(DT_SYMTAB);
  const auto* names = dynamic.table<const char>(DT_STRTAB);
  const size_t count = dynamic.value(DT_PLTRELSZ) / sizeof(ElfW(Rela));
  for (const auto& entry : std::span(dynamic.table<const ElfW(Rela)>(DT_JMPREL), count)) {
    const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(entry.r_info)];
    if (symbol.st_value == 0 && strcmp(names + symbol.st_name, name) == 0) {
      return reinterpret_cast<uintptr_t*>(module.bias + entry.r_offset);
    }
  }
  return nullptr;
}

void rebind_import(const Module& module, const char* name, const void* to) {
  for_each_reference(module, [&](ElfW(Addr) * word, auto bound_name) {
    if (strcmp(bound_name(), name) == 0) overwrite(module, word, reinterpret_cast<uintptr_t>(to));
  });
}

}  // namespace tracelens::platform
