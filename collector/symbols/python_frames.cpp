#include "collector/symbols/python_frames.h"

#include "collector/profile/python_frames.h"
#include "interpose/protocol/python.h"

namespace tracelens::symbols {

void PythonFrames::add_code(uint32_t id, std::string_view name, std::string_view file, uint32_t first_line,
                            uint32_t body) {
  const bool is_qualified = minor_version_ >= 11;
  codes_[id] = {locations_.intern({first_line, std::string(name), std::string(file), is_qualified}), body,
                python::LineTable(minor_version_, first_line)};
}

void PythonFrames::add_lines(uint32_t id, std::string_view piece) {
  if (const auto code = codes_.find(id); code != codes_.end()) code.value().lines.append(piece);
}

LocationId PythonFrames::locate(uint64_t word) {
  const auto frame = protocol::PythonFrame::unpack(word);
  const auto found = codes_.find(frame.code);
  if (found == codes_.end()) return locations_.in_python(locations_.intern({.name = profile::kInterpreterFrame}), 0);
  Code& code = found.value();
  // What a prologue allocates, such as a generator or a closure's cells, counts for the line that has made the call.
  if (minor_version_ >= 11 && frame.position <= code.body) return LocationId::none;
  const uint32_t line = frame.position == 0 ? code.function->first_line : code.lines.line_of(frame.position - 1);
  return locations_.in_python(code.function, line);
}

}  // namespace tracelens::symbols
