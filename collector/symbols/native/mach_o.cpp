#include "collector/symbols/native/mach_o.h"

#include "collector/symbols/native/bytes.h"

namespace tracelens::symbols {
namespace {

constexpr uint32_t kMagic = 0xfeedfacf;
constexpr uint32_t kUniversalMagic = 0xcafebabe;
constexpr size_t kHeaderBytes = 32;
constexpr size_t kSymbolBytes = 16;
constexpr size_t kNameBytes = 16;  // Longer names of sections are cut.

uint32_t big_endian(std::string_view bytes, uint64_t offset) {
  return __builtin_bswap32(field<uint32_t>(bytes, offset));
}

uint64_t bytes_of_commands(std::string_view header) {
  return field<uint32_t>(header, 0) == kMagic ? field<uint32_t>(header, 20) : 0;
}

std::string_view cpu_name(std::string_view header) {
  constexpr uint32_t kArm64 = 0x0100000c;
  constexpr uint8_t kWithSignedPointers = 2;
  if (field<uint32_t>(header, 4) != kArm64) return "x86_64";
  return field<uint8_t>(header, 8) == kWithSignedPointers ? "arm64e" : "arm64";
}

}  // namespace

MachOImage::MachOImage(std::string_view commands) {
  constexpr uint32_t kSymbolTable = 0x2, kSymbolKinds = 0xb, kSegment = 0x19, kUuid = 0x1b, kFunctionStarts = 0x26;
  for (uint32_t size = 0; (size = field<uint32_t>(commands, 4)) >= 16 && size <= commands.size();) {
    const std::string_view command = commands.substr(0, size);
    const auto word = [&](size_t offset) { return uint64_t{field<uint32_t>(command, offset)}; };
    if (word(0) == kUuid) uuid = command.substr(8, 16);
    if (word(0) == kSymbolTable) {
      symbols = {word(8), word(12) * kSymbolBytes};
      strings = {word(16), word(20)};
    }
    if (word(0) == kSymbolKinds) local_symbols = word(12);
    if (word(0) == kFunctionStarts) starts = {word(8), word(12)};
    if (word(0) == kSegment) read_segment(command);
    commands.remove_prefix(size);
  }
}

void MachOImage::read_segment(std::string_view command) {
  constexpr size_t kSegmentBytes = 72, kSectionBytes = 80;
  const auto name_at = [&](size_t offset) {
    const std::string_view padded = command.substr(offset, kNameBytes);
    return padded.substr(0, padded.find('\0'));
  };
  const std::string_view segment = name_at(8);
  const auto address = field<uint64_t>(command, 24);
  const auto offset = field<uint64_t>(command, 40);
  if (const auto bytes = field<uint64_t>(command, 48); bytes != 0) end = std::max(end, offset + bytes);
  if (segment == "__LINKEDIT") link_edit_bias = address - offset;
  if (segment == "__TEXT") base = address;
  for (size_t at = kSegmentBytes; at + kSectionBytes <= command.size(); at += kSectionBytes) {
    const auto bytes = field<uint64_t>(command, at + 40);
    if (segment == "__TEXT" && name_at(at) == "__text") code = {field<uint64_t>(command, at + 32), bytes};
    if (segment == "__DWARF") dwarf[std::string(name_at(at))] = {field<uint32_t>(command, at + 48), bytes};
  }
}

profile::NameSource MachOImage::source() const {
  if (debug_section(".debug_info").bytes != 0) return profile::NameSource::dwarf;
  // `strip` leaves one local symbol, as a mark.
  return local_symbols > 1 ? profile::NameSource::symbols : profile::NameSource::exports;
}

MachOImage::Span MachOImage::debug_section(std::string_view name) const {
  const auto found = dwarf.find(("__" + std::string(name.substr(1))).substr(0, kNameBytes));
  return found != dwarf.end() ? Span{origin + found->second.start, found->second.bytes} : Span{};
}

std::vector<MachOImage> mach_o_images(const InputFile& file) {
  constexpr uint32_t kMostSlices = 16, kSliceBytes = 20;
  const std::string head = file.read(0, std::min<uint64_t>(file.size(), 8 + kMostSlices * kSliceBytes));
  const bool is_universal = big_endian(head, 0) == kUniversalMagic;
  std::vector<MachOImage> images;
  for (uint32_t slice = 0; slice < (is_universal ? std::min(big_endian(head, 4), kMostSlices) : 1); ++slice) {
    const uint64_t origin = is_universal ? big_endian(head, 16 + slice * kSliceBytes) : 0;
    const std::string header = file.read(origin, kHeaderBytes);
    const uint64_t command_bytes = bytes_of_commands(header);
    if (command_bytes == 0) continue;
    MachOImage& image = images.emplace_back(file.read(origin + kHeaderBytes, command_bytes));
    image.origin = origin;
    image.cpu = cpu_name(header);
    image.is_cut_off = image.end == 0 || !file.holds(origin, image.end);
  }
  return images;
}

// A symbol has no size. It ends where the next function starts, named or not.
void MachOFunctions::read(const MachOImage& layout, const Reader& bytes_at,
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
  MachOFunctions functions;
  for (const MachOImage& layout : mach_o_images(file)) {
    if (layout.uuid != uuid) continue;
    const Reader bytes_at = [&](uint64_t offset, uint64_t bytes) { return file.read(layout.origin + offset, bytes); };
    const std::string names = bytes_at(layout.strings.start, layout.strings.bytes);
    functions.read(layout, bytes_at, [&](uint32_t at) { return std::string(at < names.size() ? &names[at] : ""); });
    break;
  }
  return functions;
}

MachOFunctions MachOFunctions::from_memory(const void* header, std::string_view uuid) {
  const auto* image = static_cast<const char*>(header);
  const MachOImage layout({image + kHeaderBytes, bytes_of_commands({image, kHeaderBytes})});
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
