// Turns one process's Python frames into locations.
#pragma once

#include "collector/symbols/locations.h"
#include "collector/symbols/python/line_table.h"

namespace tracelens::symbols {

class PythonFrames {
 public:
  explicit PythonFrames(Locations& locations) : locations_(locations) {}

  void set_version(uint32_t minor) { minor_version_ = minor; }
  // `body` is the number of the first instruction after the prologue.
  void add_code(uint32_t id, std::string_view name, std::string_view file, uint32_t first_line, uint32_t body);
  // To the code that was added last.
  void add_lines(uint32_t id, std::string_view piece);

  // Of a protocol::PythonFrame. `none` for a frame that Python's own tracebacks would leave out.
  LocationId locate(uint64_t word);

 private:
  struct Code {
    const python::Function* function = nullptr;
    uint32_t body = 0;
    python::LineTable lines;
  };

  Locations& locations_;
  uint32_t minor_version_ = 0;
  tsl::robin_map<uint32_t, Code> codes_;
};

}  // namespace tracelens::symbols
