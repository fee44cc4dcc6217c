// The functions and debug sections of Mach-O files. It uses none of Apple's headers, so it is tested on any system.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "collector/profile/name_sources.h"
#include "collector/symbols/native/input_file.h"
#include "collector/symbols/native/range_map.h"

namespace tracelens::symbols {

// What the load commands of a program, a library or a dSYM say. Offsets count from `origin`.
struct MachOImage {
  struct Span {
    uint64_t start = 0;
    uint64_t bytes = 0;
  };

  explicit MachOImage(std::string_view commands);

  profile::NameSource source() const;
  // By its name in ELF, such as ".debug_info". It counts from the start of the file, and is empty if there is none.
  Span debug_section(std::string_view name) const;

  std::string uuid;
  std::string_view cpu;         // As Apple's tools name it.
  uint64_t origin = 0;          // Not 0 in a universal file.
  uint64_t end = 0;             // Of its last segment.
  uint64_t base = 0;            // The address of the header.
  uint64_t link_edit_bias = 0;  // From an offset to an address.
  uint64_t local_symbols = 0;
  bool is_cut_off = false;
  Span code;  // Addresses, unlike the others.
  Span symbols, strings, starts;
  std::map<std::string, Span> dwarf;

 private:
  void read_segment(std::string_view command);
};

// None unless the file is Mach-O, and several if it is universal.
std::vector<MachOImage> mach_o_images(const InputFile& file);

class MachOFunctions {
 public:
  // Each of these is empty unless the image is sound and has this UUID. Of a universal file, that picks the slice.
  static MachOFunctions from_file(const InputFile& file, std::string_view uuid);
  // For an image of this process. The system's libraries have no files, but every process has the same ones.
  static MachOFunctions from_memory(const void* header, std::string_view uuid);

  // The name as C has it, without the underscore. Null in a function whose symbol was stripped.
  const char* find(uint64_t address) const;

 private:
  using Reader = std::function<std::string(uint64_t offset, uint64_t bytes)>;

  void read(const MachOImage& layout, const Reader& bytes_at, const std::function<std::string(uint32_t)>& name_at);

  std::vector<std::string> names_;
  RangeMap<size_t> functions_;
};

}  // namespace tracelens::symbols
