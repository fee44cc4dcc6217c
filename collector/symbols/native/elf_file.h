#pragma once

#include <elf.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collector/symbols/native/input_file.h"

namespace tracelens::symbols {

// The sections of a 64-bit little-endian ELF file. Nothing is mapped, so a file that is overwritten cannot fault.
class ElfFile {
 public:
  static std::optional<ElfFile> open(std::optional<InputFile> file);
  // Also takes a file that lacks its section headers, as the loader does: see rebuild_sections().
  static std::optional<ElfFile> open_module(std::optional<InputFile> file);

  const InputFile& file() const { return file_; }
  const Elf64_Ehdr& header() const { return header_; }
  const std::vector<Elf64_Shdr>& sections() const { return sections_; }

  std::string_view name_of(const Elf64_Shdr& section) const;
  bool is_cut_off() const;

  // Null if there is none, or the file lacks its content.
  const Elf64_Shdr* section(std::string_view name) const;
  // As stored. Empty for null.
  std::string content(const Elf64_Shdr* section) const;

  std::string build_id() const;
  uint64_t first_code_address() const;

 private:
  explicit ElfFile(InputFile file) : file_(std::move(file)) {}
  bool read_sections();

  InputFile file_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Shdr> sections_;
  std::string section_names_;
  bool has_section_headers_ = false;
};

template <class Record>
std::vector<Record> records(const std::string& table) {
  std::vector<Record> all(table.size() / sizeof(Record));
  table.copy(reinterpret_cast<char*>(all.data()), all.size() * sizeof(Record));
  return all;
}

// The string that starts at `offset` in a table of them. Empty if that is outside.
inline const char* string_at(const std::string& table, uint64_t offset) {
  return offset < table.size() ? table.c_str() + offset : "";
}

}  // namespace tracelens::symbols
