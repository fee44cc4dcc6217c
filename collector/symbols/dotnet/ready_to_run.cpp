#include "collector/symbols/dotnet/ready_to_run.h"

#include <algorithm>
#include <optional>

#include "collector/symbols/dotnet/metadata.h"
#include "collector/symbols/dotnet/native_format.h"

namespace tracelens::jit::dotnet {
namespace {

constexpr uint32_t kReadyToRunSignature = 0x00525452;
constexpr uint32_t kUnclaimed = UINT32_MAX;
// A component of a composite image has a header too, but without the signature and the version.
constexpr size_t kVersionInHeader = 8;
// Its number in a composite image. 0 is the core library there, and 1 the manifest.
constexpr uint32_t kFirstComponent = 2;

enum class Section : uint8_t {
  functions = 102,
  method_entries = 103,
  debug_info = 105,
  instance_entries = 109,
  manifest = 112,
  components = 115,
  cold_code = 120
};

using Code = ReadyToRun::Code;

// Nothing if it is listed but cannot be read.
std::optional<std::string> read_listed_section(const PeImage& image, std::string_view list, Section wanted) {
  ByteReader reader(list, 4);  // Past the flags.
  for (uint32_t left = reader.u32(); left > 0 && reader.ok(); --left) {
    uint32_t kind = reader.u32();
    Extent extent{reader.u32(), reader.u32()};
    if (kind != static_cast<uint32_t>(wanted)) continue;
    std::string bytes = image.read(extent);
    return bytes.size() == extent.size ? std::optional(std::move(bytes)) : std::nullopt;
  }
  return reader.ok() ? std::optional(std::string()) : std::nullopt;
}

std::optional<std::string> read_section(const PeImage& image, Section wanted) {
  const std::string header = image.read(image.native_header());
  return read_listed_section(image, header.substr(std::min(header.size(), kVersionInHeader)), wanted);
}

// An image's machine is the CPU's number XORed with one for the operating system.
bool is_x86_64(uint16_t machine) {
  constexpr uint16_t kAmd64 = 0x8664;
  constexpr uint16_t kLinux = 0x7B79;
  constexpr uint16_t kApple = 0x4644;
  return machine == (kAmd64 ^ kLinux) || machine == (kAmd64 ^ kApple);
}

std::vector<Code> read_functions(const PeImage& image, std::string_view table) {
  constexpr uint32_t kArmLengthMask = 0x3FFFF;
  bool lists_ends = is_x86_64(image.machine());
  std::vector<Code> code;
  for (ByteReader reader(table); reader.remaining() >= (lists_ends ? 12 : 8);) {
    Code& function = code.emplace_back(Code{.begin = reader.u32(), .method = {kUnclaimed}});
    if (lists_ends) function.end = reader.u32();
    uint32_t unwind_data = reader.u32();
    if (lists_ends) continue;
    // On Arm a function reaches to the next. Only the last needs its length, in instructions, from its unwind data.
    if (code.size() > 1) code[code.size() - 2].end = function.begin;
    if (reader.remaining() < 8) {
      function.end = function.begin + 4 * (ByteReader(image.read({unwind_data, 4})).u32() & kArmLengthMask);
    }
  }
  return code;
}

void claim(std::vector<Code>& code, ByteReader& entry, MethodReference method) {
  uint32_t packed = read_packed(entry);
  uint32_t function = (packed & 1) != 0 ? packed >> 2 : packed >> 1;  // The low bits say whether fix-ups follow.
  if (function < code.size()) {
    code[function].method = method;
    code[function].body = function;
  } else {
    entry.fail();
  }
}

bool claim_methods(std::vector<Code>& code, const std::optional<std::string>& entries, uint32_t module) {
  const auto claim_method = [&](uint32_t index, ByteReader& entry) { claim(code, entry, {index + 1, module}); };
  return entries && (entries->empty() || visit_sparse_array(*entries, claim_method));
}

std::vector<Code> read_code(const PeImage& image) {
  if (ready_to_run_version(image) == 0) return {};
  auto functions = read_section(image, Section::functions);
  auto components = read_section(image, Section::components);
  auto instances = read_section(image, Section::instance_entries);
  auto cold = read_section(image, Section::cold_code);
  if (!functions || !components || !instances || !cold) return {};

  // An entry point that went unnoticed would lend its code to the method before it, so it is all or nothing.
  std::vector<Code> code = read_functions(image, *functions);
  auto claim_instance = [&](uint32_t, ByteReader& entry) { claim(code, entry, read_instance_signature(entry)); };
  if (!claim_methods(code, read_section(image, Section::method_entries), 0)) return {};
  ByteReader table(*components);
  for (uint32_t module = kFirstComponent; table.remaining() > 0; ++module) {
    table.skip(sizeof(Extent));  // Its metadata, if the image holds that too.
    const std::string list = image.read({table.u32(), table.u32()});
    if (!claim_methods(code, read_listed_section(image, list, Section::method_entries), module)) return {};
  }
  if (!instances->empty() && !visit_hash_table(*instances, claim_instance)) return {};
  for (ByteReader pairs(*cold); pairs.remaining() > 0;) {
    uint32_t cold_part = pairs.u32();
    uint32_t hot_part = pairs.u32();
    if (std::max(cold_part, hot_part) >= code.size()) return {};
    code[cold_part].method = code[hot_part].method;
    code[cold_part].body = cold_part;  // It has no debug information.
  }

  // What no entry point claims is an exception handler of the method before it.
  Code before;
  for (Code& function : code) {
    if (function.method.row == kUnclaimed) function = {function.begin, function.end, before.method, before.body};
    before = function;
  }
  // The table may end in a marker.
  while (!code.empty() && code.back().begin >= code.back().end) code.pop_back();
  return std::ranges::is_sorted(code, {}, &Code::begin) ? code : std::vector<Code>();
}

}  // namespace

// Modules are numbered in this order: the image's own, its references, the manifest, and the manifest's references.
ReadyToRun::ReadyToRun(const PeImage& image, std::vector<std::string> references)
    : code_(read_code(image)), modules_(std::move(references)) {
  if (is_composite(image)) modules_.clear();
  modules_.emplace(modules_.begin(), is_composite(image) ? kCoreLibrary : "");
  modules_.emplace_back("[manifest]");
  if (const auto manifest = MetadataTables::parse(read_section(image, Section::manifest).value_or("")))
    std::ranges::move(assembly_references(*manifest), std::back_inserter(modules_));
}

ReadyToRun::Place ReadyToRun::place_of(uint32_t rva) const {
  auto after = std::ranges::upper_bound(code_, rva, {}, &Code::begin);
  if (after == code_.begin() || rva >= std::prev(after)->end) return {};
  const Code& code = *std::prev(after);
  if (code.method.module >= modules_.size()) return {};
  return {modules_[code.method.module], code.method.row, code.body, rva - code_[code.body].begin};
}

uint16_t ready_to_run_version(const PeImage& image) {
  const std::string header = image.read(image.native_header());
  ByteReader reader(header);
  return reader.u32() == kReadyToRunSignature ? reader.u16() : 0;
}

bool is_composite(const PeImage& image) { return !read_section(image, Section::components).value_or("").empty(); }

std::string read_debug_section(const PeImage& image) { return read_section(image, Section::debug_info).value_or(""); }

}  // namespace tracelens::jit::dotnet
