#include "collector/symbols/native/debug_image.h"

#include <cstring>

namespace tracelens::symbols {
namespace {

constexpr size_t kFirstDebugSection = 2;  // After the null section and the names.

// A file in which each of the sections has one byte, for now.
std::vector<char> headers_for(const Sections& sections) {
  std::vector<Elf64_Shdr> table(kFirstDebugSection);
  std::string names(1, '\0');
  for (const auto& [name, data] : sections) {
    table.push_back({.sh_name = static_cast<uint32_t>(names.size()), .sh_type = SHT_PROGBITS, .sh_size = 1});
    names.append(name).push_back('\0');
  }
  const size_t table_bytes = table.size() * sizeof(Elf64_Shdr);
  table[1] = {.sh_type = SHT_STRTAB, .sh_offset = sizeof(Elf64_Ehdr) + table_bytes, .sh_size = names.size()};
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                          .e_type = ET_DYN,
                          .e_version = EV_CURRENT,
                          .e_shoff = sizeof(Elf64_Ehdr),
                          .e_ehsize = sizeof(Elf64_Ehdr),
                          .e_shentsize = sizeof(Elf64_Shdr),
                          .e_shnum = static_cast<uint16_t>(table.size()),
                          .e_shstrndx = 1};
  std::vector<char> file(sizeof header + table_bytes + names.size());
  std::memcpy(file.data(), &header, sizeof header);
  std::memcpy(&file[sizeof header], table.data(), table_bytes);
  names.copy(&file[sizeof header + table_bytes], names.size());
  return file;
}

}  // namespace

DebugImage::DebugImage(Sections sections) : sections_(std::move(sections)) {
  std::erase_if(sections_, [](const auto& section) { return section.second.bytes.empty(); });
  // libdw refuses a file that has only strings, as the file that dwz shares among others may.
  static constexpr char kNoLines[16]{};
  sections_.try_emplace(".debug_line", SectionData{nullptr, {kNoLines, 1}});

  headers_ = headers_for(sections_);
  elf_version(EV_CURRENT);
  elf_.reset(elf_memory(headers_.data(), headers_.size()));
  size_t number = kFirstDebugSection;
  for (const auto& [name, section] : sections_) {
    Elf_Scn* place = elf_getscn(elf_.get(), number++);
    // libdw asks for one or the other, depending on its release.
    for (Elf_Data* data : {elf_getdata(place, nullptr), elf_rawdata(place, nullptr)}) {
      if (data == nullptr) throw UnreadableDebugInfo(elf_errmsg(-1));
      data->d_buf = const_cast<char*>(section.bytes.data());  // libdw only reads it.
      data->d_size = section.bytes.size();
    }
  }
  dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  if (!dwarf_) throw UnreadableDebugInfo(dwarf_errmsg(-1));
}

SectionData DebugImage::section(std::string_view name) const {
  const auto found = sections_.find(name);
  return found != sections_.end() ? found->second : SectionData{};
}

}  // namespace tracelens::symbols
