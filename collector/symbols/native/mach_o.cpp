#include "collector/symbols/native/mach_o.h"

#include <cstring>
#include <map>

namespace tracelens::symbols {
namespace {

constexpr uint32_t kMagic = 0xfeedfacf;
constexpr uint32_t kUniversalMagic = 0xcafebabe;
constexpr size_t kHeaderBytes = 32;
constexpr size_t kSymbolBytes = 16;

// Zero past the end.
template <class T>
T field(std::string_view bytes, uint64_t offset) {
  T value{};
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset) {
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  }
  return value;
}

uint32_t big_endian(std::string_view bytes, uint64_t offset) {
  return __builtin_bswap32(field<uint32_t>(bytes, offset));
}

uint64_t bytes_of_commands(std::string_view header) {
  return field<uint32_t>(header, 0) == kMagic ? field<uint32_t>(header, 20) : 0;
}

}  // namespace

// What the load commands say. Offsets count from the start of the image's file.
struct MachOFunctions::Layout {
  struct Span {
    uint64_t start = 0;
    uint64_t bytes = 0;
  };

  std::string uuid;
  uint64_t base = 0;            // The address of the header.
  uint64_t link_edit_bias = 0;  // From an offset to an address.
  Span code, symbols, strings, starts;

  explicit Layout(std::string_view commands) {
    constexpr uint32_t kSymbolTable = 0x2, kSegment = 0x19, kUuid = 0x1b, kFunctionStarts = 0x26;
    for (uint32_t size = 0; (size = field<uint32_t>(commands, 4)) >= 16 && size <= commands.size();) {
      const std::string_view command = commands.substr(0, size);
      const auto word = [&](size_t offset) { return uint64_t{field<uint32_t>(command, offset)}; };
      if (word(0) == kUuid) uuid = command.substr(8, 16);
      if (word(0) == kSymbolTable) symbols = {word(8), word(12) * kSymbolBytes}, strings = {word(16), word(20)};
      if (word(0) == kFunctionStarts) starts = {word(8), word(12)};
      if (word(0) == kSegment) read_segment(command);
      commands.remove_prefix(size);
    }
  }

  void read_segment(std::string_view command) {
    constexpr size_t kSegmentBytes = 72, kSectionBytes = 80;
    using namespace std::string_view_literals;
    const auto address = field<uint64_t>(command, 24);
    if (command.substr(8).starts_with("__LINKEDIT\0"sv)) link_edit_bias = address - field<uint64_t>(command, 40);
    if (!command.substr(8).starts_with("__TEXT\0"sv)) return;
    base = address;
    for (size_t at = kSegmentBytes; at + kSectionBytes <= command.size(); at += kSectionBytes) {
      if (command.substr(at).starts_with("__text\0"sv)) {
        code = {field<uint64_t>(command, at + 32), field<uint64_t>(command, at + 40)};
      }
    }
  }
};

// A symbol has no size. It ends where the next function starts, named or not.
void MachOFunctions::read(const Layout& layout, const Reader& bytes_at,
                          const std::function<std::string(uint32_t)>& name_at) {
  std::map<uint64_t, std::string> starts{{layout.code.start + layout.code.bytes, ""}};
  uint64_t address = layout.base;
  unsigned shift = 0;
  for (const char byte : bytes_at(layout.starts.start, layout.starts.bytes)) {  // Distances, in ULEB128.
    address += uint64_t(byte & 0x7f) << shift % 64;
    shift = (byte & 0x80) != 0 ? shift + 7 : 0;
    if (shift == 0) starts.try_emplace(address);
  }
  const std::string table = bytes_at(layout.symbols.start, layout.symbols.bytes);
  for (size_t at = 0; at + kSymbolBytes <= table.size(); at += kSymbolBytes) {
    constexpr uint8_t kKindBits = 0xee, kInSection = 0x0e, kExternal = 0x01;
    const auto type = field<uint8_t>(table, at + 4);
    const auto value = field<uint64_t>(table, at + 8);
    if ((type & kKindBits) != kInSection || value - layout.code.start >= layout.code.bytes) continue;
    // Names without the underscore are an assembler's labels, and "<redacted>" in the shared cache.
    const std::string name = name_at(field<uint32_t>(table, at));
    const bool is_function = name.starts_with('_') || name.starts_with("-[") || name.starts_with("+[");
    if (is_function && (starts[value].empty() || (type & kExternal) != 0)) starts[value] = name.substr(name[0] == '_');
  }
  for (auto start = starts.begin(); std::next(start) != starts.end(); ++start) {
    if (start->second.empty()) continue;
    functions_.add(start->first, std::next(start)->first, names_.size());
    names_.push_back(std::move(start->second));
  }
  functions_.seal();
}

MachOFunctions MachOFunctions::from_file(const InputFile& file, std::string_view uuid) {
  constexpr uint32_t kMostSlices = 16, kSliceBytes = 20;
  const std::string head = file.read(0, std::min<uint64_t>(file.size(), 8 + kMostSlices * kSliceBytes));
  const bool is_universal = big_endian(head, 0) == kUniversalMagic;
  MachOFunctions functions;
  for (uint32_t slice = 0; slice < (is_universal ? std::min(big_endian(head, 4), kMostSlices) : 1); ++slice) {
    const uint64_t origin = is_universal ? big_endian(head, 16 + slice * kSliceBytes) : 0;
    const Reader bytes_at = [&](uint64_t offset, uint64_t bytes) { return file.read(origin + offset, bytes); };
    const Layout layout(bytes_at(kHeaderBytes, bytes_of_commands(bytes_at(0, kHeaderBytes))));
    if (layout.uuid != uuid) continue;
    const std::string names = bytes_at(layout.strings.start, layout.strings.bytes);
    functions.read(layout, bytes_at, [&](uint32_t at) { return std::string(at < names.size() ? &names[at] : ""); });
    break;
  }
  return functions;
}

MachOFunctions MachOFunctions::from_memory(const void* header, std::string_view uuid) {
  const auto* image = static_cast<const char*>(header);
  const Layout layout({image + kHeaderBytes, bytes_of_commands({image, kHeaderBytes})});
  MachOFunctions functions;
  if (layout.uuid != uuid) return functions;
  const auto place = [&](uint64_t offset) { return image + (layout.link_edit_bias + offset - layout.base); };
  functions.read(
      layout, [&](uint64_t offset, uint64_t bytes) { return std::string(place(offset), bytes); },
      [&](uint32_t at) { return std::string(place(layout.strings.start + at)); });
  return functions;
}

const char* MachOFunctions::find(uint64_t address) const {
  const size_t* number = functions_.find(address);
  return number != nullptr ? names_[*number].c_str() : nullptr;
}

}  // namespace tracelens::symbols
