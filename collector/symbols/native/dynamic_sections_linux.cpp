#include "collector/symbols/native/dynamic_sections.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "collector/symbols/native/bytes.h"

namespace tracelens::symbols {
namespace {

// A GNU hash table does not say how many symbols there are, but its highest chain ends at the last one.
uint64_t count_by_gnu_hash(const InputFile& file, uint64_t table) {
  struct Header {
    uint32_t buckets, first_symbol, filter_words, shift;
  };
  const auto header = field<Header>(file.read(table, sizeof(Header)), 0);
  const uint64_t buckets = table + sizeof header + uint64_t{8} * header.filter_words;
  const uint64_t chains = buckets + uint64_t{4} * header.buckets;
  uint64_t last = 0;
  for (const uint32_t first : records<uint32_t>(file.read(buckets, chains - buckets))) {
    last = std::max<uint64_t>(last, first);
  }
  if (last < header.first_symbol) return header.first_symbol;
  for (;; ++last) {
    const std::string hash = file.read(chains + 4 * (last - header.first_symbol), 4);
    if (hash.empty() || (hash[0] & 1) != 0) return last + 1;
  }
}

std::string read_memory(int memory, uint64_t address, uint64_t size) {
  constexpr uint64_t kMostBytes = uint64_t{64} << 20;
  std::string bytes(std::min(size, kMostBytes), '\0');
  bytes.resize(std::max<ssize_t>(pread(memory, bytes.data(), bytes.size(), static_cast<off_t>(address)), 0));
  return bytes;
}

}  // namespace

RebuiltSections rebuild_sections(const InputFile& file, const Elf64_Ehdr& header) {
  const auto segments = records<Elf64_Phdr>(file.read(header.e_phoff, uint64_t{header.e_phnum} * sizeof(Elf64_Phdr)));
  RebuiltSections rebuilt;
  const auto add = [&](std::string_view name, Elf64_Shdr section) {
    section.sh_name = rebuilt.names.size();
    rebuilt.names.append(name).push_back('\0');
    rebuilt.sections.push_back(section);
  };
  std::map<int64_t, uint64_t> dynamic;
  for (const Elf64_Phdr& segment : segments) {
    Elf64_Shdr section{.sh_addr = segment.p_vaddr, .sh_offset = segment.p_offset, .sh_size = segment.p_filesz};
    if (segment.p_type == PT_NOTE) {
      section.sh_type = SHT_NOTE;
      add(".note", section);
    } else if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      section.sh_type = SHT_PROGBITS;
      section.sh_flags = SHF_EXECINSTR;
      add(".text", section);
    } else if (segment.p_type == PT_DYNAMIC) {
      for (const Elf64_Dyn& entry : records<Elf64_Dyn>(file.read(segment.p_offset, segment.p_filesz))) {
        dynamic.try_emplace(entry.d_tag, entry.d_un.d_val);
      }
    }
  }

  // Where the table that a dynamic entry points to lies in the file, or 0.
  const auto offset_of = [&](int64_t tag) -> uint64_t {
    for (const Elf64_Phdr& segment : segments) {
      const bool holds = dynamic.contains(tag) && dynamic[tag] - segment.p_vaddr < segment.p_filesz;
      if (segment.p_type == PT_LOAD && holds) return dynamic[tag] - segment.p_vaddr + segment.p_offset;
    }
    return 0;
  };
  uint64_t count = 0;
  if (const uint64_t table = offset_of(DT_GNU_HASH)) count = count_by_gnu_hash(file, table);
  if (const uint64_t table = offset_of(DT_HASH)) count = field<uint32_t>(file.read(table, 8), 4);
  if (offset_of(DT_SYMTAB) == 0 || offset_of(DT_STRTAB) == 0) return rebuilt;
  add(".dynstr", {.sh_type = SHT_STRTAB, .sh_offset = offset_of(DT_STRTAB), .sh_size = dynamic[DT_STRSZ]});
  add(".dynsym", {.sh_type = SHT_DYNSYM,
                  .sh_offset = offset_of(DT_SYMTAB),
                  .sh_size = count * sizeof(Elf64_Sym),
                  .sh_link = static_cast<uint32_t>(rebuilt.sections.size() - 1)});
  if (const uint64_t table = offset_of(DT_VERSYM)) {
    add(".gnu.version", {.sh_type = SHT_GNU_versym, .sh_offset = table, .sh_size = count * sizeof(Elf64_Versym)});
  }
  return rebuilt;
}

// Linkers put the notes and the dynamic symbols in the first segment. The dynamic entries are appended to it.
std::string copy_loaded_module(int memory, uint64_t start) {
  auto header = field<Elf64_Ehdr>(read_memory(memory, start, sizeof(Elf64_Ehdr)), 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
  const uint64_t table_bytes = uint64_t{header.e_phnum} * sizeof(Elf64_Phdr);
  auto segments = records<Elf64_Phdr>(read_memory(memory, start + header.e_phoff, table_bytes));
  const auto first = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
  if (first == segments.end() || first->p_offset != 0 || segments.size() != header.e_phnum) return {};
  const uint64_t bias = start - first->p_vaddr;
  std::string file = read_memory(memory, start, first->p_filesz);
  const uint64_t copied = file.size();
  if (copied < sizeof header || header.e_phoff > copied || table_bytes > copied - header.e_phoff) return {};

  for (Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_DYNAMIC) {
      segment.p_filesz = std::min(segment.p_filesz, copied - std::min(copied, segment.p_offset));
      continue;
    }
    segment.p_offset = file.size();
    for (Elf64_Dyn entry : records<Elf64_Dyn>(read_memory(memory, bias + segment.p_vaddr, segment.p_filesz))) {
      // glibc has added the bias to most addresses, and musl to none.
      if (entry.d_un.d_ptr - start < copied) entry.d_un.d_ptr -= bias;
      file.append(reinterpret_cast<const char*>(&entry), sizeof entry);
    }
  }
  header.e_shoff = 0;
  std::memcpy(file.data(), &header, sizeof header);
  std::memcpy(&file[header.e_phoff], segments.data(), table_bytes);
  return file;
}

}  // namespace tracelens::symbols
