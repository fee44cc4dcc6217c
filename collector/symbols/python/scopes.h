// The classes and functions of a Python source file, for the versions whose code objects have no qualified name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracelens::symbols::python {

class Scopes {
 public:
  // Any text will do.
  explicit Scopes(std::string_view source);

  // As __qualname__ has it. The name is left as it is if the file does not define it at that line, as after an edit.
  std::string qualify(const std::string& name, uint32_t first_line) const;

 private:
  static constexpr int32_t kModule = -1;

  struct Scope {
    std::string name;
    int32_t parent;
    bool is_class;
    size_t indent;
    uint32_t first_line;  // That of its first decorator.
    uint32_t header_end;  // The line of its colon.
    uint32_t last_line;
  };

  std::string prefix_within(int32_t scope) const;

  std::vector<Scope> scopes_;  // In order of their first lines.
};

}  // namespace tracelens::symbols::python
