// The functions of a Mach-O image. It uses none of Apple's headers, so it is tested on any system.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "collector/symbols/native/input_file.h"
#include "collector/symbols/native/range_map.h"

namespace tracelens::symbols {

class MachOFunctions {
 public:
  // Each of these is empty unless the image is sound and has this UUID. Of a universal file, that picks the slice.
  static MachOFunctions from_file(const InputFile& file, std::string_view uuid);
  // For an image of this process. The system's libraries have no files, but every process has the same ones.
  static MachOFunctions from_memory(const void* header, std::string_view uuid);

  // The name as C has it, without the underscore. Null in a function whose symbol was stripped.
  const char* find(uint64_t address) const;

 private:
  struct Layout;
  using Reader = std::function<std::string(uint64_t offset, uint64_t bytes)>;

  void read(const Layout& layout, const Reader& bytes_at, const std::function<std::string(uint32_t)>& name_at);

  std::vector<std::string> names_;
  RangeMap<size_t> functions_;
};

}  // namespace tracelens::symbols
