#include "collector/symbols/native/line_table.h"

#include "collector/symbols/native/dwarf_entries.h"

namespace tracelens::symbols {

LineTable::LineTable(Dwarf_Die unit) : folder_(text_of(unit, DW_AT_comp_dir)) {
  const std::optional<Dwarf_Word> offset = number_of(unit, DW_AT_stmt_list);
  if (!offset) return;
  if (header_of(unit.cu).type == DW_UT_split_compile) {
    // libdw takes a skeleton of DWARF 4 for a split unit if it has children, as with -fsplit-dwarf-inlining.
    Dwarf_Off next = 0;
    Dwarf_CU* owner = nullptr;
    is_damaged_ = dwarf_next_lines(dwarf_cu_getdwarf(unit.cu), *offset, &next, &owner, &files_, nullptr, &lines_,
                                   &line_count_) != 0;
  } else {
    is_damaged_ =
        dwarf_getsrclines(&unit, &lines_, &line_count_) != 0 || dwarf_getsrcfiles(&unit, &files_, nullptr) != 0;
  }
  if (is_damaged_) {
    line_count_ = 0;
    files_ = nullptr;
  }
}

std::string LineTable::full_path(const char* name) const {
  if (name == nullptr) return {};
  std::string_view file = name;
  while (file.starts_with("./")) file.remove_prefix(2);
  if (file.starts_with('/') || !folder_.starts_with('/')) return std::string(file);
  return std::string(folder_).append("/").append(file);
}

void LineTable::locate(uint64_t address, Symbol& frame) const {
  // The rows are in order of address. This finds the first one past `address`.
  size_t low = 0;
  for (size_t high = line_count_; low < high;) {
    const size_t middle = low + (high - low) / 2;
    Dwarf_Addr start = 0;
    dwarf_lineaddr(dwarf_onesrcline(lines_, middle), &start);
    if (start <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  Dwarf_Line* row = low > 0 ? dwarf_onesrcline(lines_, low - 1) : nullptr;
  bool is_past_code = true;
  int number = 0;
  if (dwarf_lineendsequence(row, &is_past_code) != 0 || is_past_code || dwarf_lineno(row, &number) != 0) return;
  frame.file = full_path(dwarf_linesrc(row, nullptr, nullptr));
  frame.line = number;
}

void LineTable::locate_call(Dwarf_Die inlined, Symbol& caller) const {
  const std::optional<Dwarf_Word> file = number_of(inlined, DW_AT_call_file);
  if (!file || files_ == nullptr) return;
  caller.file = full_path(dwarf_filesrc(files_, *file, nullptr, nullptr));
  caller.line = number_of(inlined, DW_AT_call_line).value_or(0);
}

}  // namespace tracelens::symbols
