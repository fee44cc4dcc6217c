#include "collector/symbols/native/elf_file.h"

#include <algorithm>
#include <cstring>

#include "collector/symbols/native/dynamic_sections.h"

namespace tracelens::symbols {
namespace {

template <class Record>
bool read_records(const InputFile& file, uint64_t offset, Record* records, size_t count) {
  std::span bytes(reinterpret_cast<char*>(records), count * sizeof(Record));
  return file.read(offset, bytes) == bytes.size();
}

std::string build_id_in(std::string_view notes) {
  auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    Elf64_Nhdr note;
    std::memcpy(&note, notes.data(), sizeof note);
    uint64_t value = sizeof note + padded(note.n_namesz);
    if (value + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note, note.n_namesz) == std::string_view("GNU\0", 4)) {
      return std::string(notes.substr(value, note.n_descsz));
    }
    notes.remove_prefix(std::min<uint64_t>(notes.size(), value + padded(note.n_descsz)));
  }
  return {};
}

}  // namespace

std::optional<ElfFile> ElfFile::open_module(std::optional<InputFile> file) {
  if (!file) return std::nullopt;
  ElfFile elf(std::move(*file));
  const Elf64_Ehdr& header = elf.header_;
  if (!read_records(elf.file_, 0, &elf.header_, 1) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return std::nullopt;
  }
  elf.has_section_headers_ = elf.read_sections();
  if (!elf.has_section_headers_) {
    RebuiltSections rebuilt = rebuild_sections(elf.file_, header);
    elf.sections_ = std::move(rebuilt.sections);
    elf.section_names_ = std::move(rebuilt.names);
  }
  return elf;
}

std::optional<ElfFile> ElfFile::open(std::optional<InputFile> file) {
  std::optional<ElfFile> elf = open_module(std::move(file));
  return elf && elf->has_section_headers_ ? std::move(elf) : std::nullopt;
}

bool ElfFile::read_sections() {
  // Numbers that do not fit the file's header are in the first section's.
  Elf64_Shdr first{};
  if (header_.e_shoff == 0 || !read_records(file_, header_.e_shoff, &first, 1)) return false;
  const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : static_cast<uint32_t>(first.sh_size);
  const uint64_t names = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link;
  sections_ = records<Elf64_Shdr>(file_.read(header_.e_shoff, count * sizeof(Elf64_Shdr)));
  if (names >= sections_.size()) return false;
  section_names_ = content(&sections_[names]);
  return true;
}

std::string_view ElfFile::name_of(const Elf64_Shdr& section) const {
  return string_at(section_names_, section.sh_name);
}

bool ElfFile::is_cut_off() const {
  if (!has_section_headers_) return header_.e_shoff != 0;
  return std::ranges::any_of(sections_, [&](const Elf64_Shdr& section) {
    const bool has_content = section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL && section.sh_size != 0;
    return has_content && !file_.holds(section.sh_offset, section.sh_size);
  });
}

const Elf64_Shdr* ElfFile::section(std::string_view name) const {
  auto found = std::ranges::find_if(sections_, [&](const Elf64_Shdr& section) {
    return name_of(section) == name && section.sh_type != SHT_NOBITS && file_.holds(section.sh_offset, section.sh_size);
  });
  return found == sections_.end() ? nullptr : &*found;
}

std::string ElfFile::content(const Elf64_Shdr* section) const {
  return section != nullptr ? file_.read(section->sh_offset, section->sh_size) : std::string();
}

std::string ElfFile::build_id() const {
  for (const Elf64_Shdr& section : sections_) {
    if (section.sh_type != SHT_NOTE) continue;
    if (std::string id = build_id_in(content(&section)); !id.empty()) return id;
  }
  return {};
}

uint64_t ElfFile::first_code_address() const {
  uint64_t first = UINT64_MAX;
  for (const Elf64_Shdr& section : sections_) {
    if ((section.sh_flags & SHF_EXECINSTR) != 0) first = std::min(first, section.sh_addr);
  }
  return first;
}

}  // namespace tracelens::symbols
