#include "collector/symbols/dotnet/compiled_methods.h"

#include "collector/symbols/dotnet/type_names.h"

namespace tracelens::jit::dotnet {
namespace {

// The word before a method's code points to its RealCodeHeader, which has these.
constexpr uint64_t kDebugInfoInHeader = 0;
constexpr uint64_t kDescriptorInHeader = 24;
constexpr uint64_t kFunctionsInHeader = 32;

// Descriptors (MethodDesc) follow the header of their chunk. Each has the low bits of its row, and the chunk the rest.
constexpr uint64_t kChunkHeaderSize = 24;
constexpr uint64_t kRowInChunk = 18;
constexpr int kRowBitsInEach = 12;

// The flag of .NET 8, and that of later versions. Each has a rare meaning in the other, which costs only a second look.
constexpr uint64_t kCollectibleFlags = 0x1000'0000 | 0x20'0000;

}  // namespace

uint64_t CompiledMethods::chunk_of(uint64_t descriptor) const {
  return descriptor - 8 * (process_.word_at(descriptor) >> 16 & 0xFF) - kChunkHeaderSize;
}

std::string CompiledMethods::read_debug_info(uint64_t address) const {
  constexpr uint8_t kHasPatchpoints = 1;
  constexpr uint64_t kLargestMap = 1 << 20;
  const std::string flags = process_.read(address, 1);
  if (flags.empty() || (flags[0] & ~kHasPatchpoints) != 0) return {};
  ++address;
  // A method whose loop can be replaced while it runs starts with its frame's layout: a number for each local.
  if (flags[0] == kHasPatchpoints) {
    constexpr uint64_t kFieldsFromCount = 24;
    address += format_ == IlMapFormat::packed_bits ? 16 : 8;
    address += kFieldsFromCount + 4 * (process_.word_at(address) & UINT32_MAX);
  }
  const uint64_t size = il_map_end(process_.read(address, kLongestDebugHeader));
  return size <= kLargestMap ? process_.read(address, size) : std::string();
}

MethodRecord CompiledMethods::read_record(uint64_t start, uint64_t size, uint64_t header) const {
  constexpr uint64_t kMask = (1 << kRowBitsInEach) - 1;
  const uint64_t descriptor = process_.word_at(header + kDescriptorInHeader);
  const uint64_t high_bits = process_.word_at(chunk_of(descriptor) + kRowInChunk) & kMask;
  const auto row = static_cast<uint32_t>(high_bits << kRowBitsInEach | (process_.word_at(descriptor) & kMask));
  // A chunk starts with its type, and that with its flags.
  const bool may_be_unloaded = (process_.word_at(process_.word_at(chunk_of(descriptor))) & kCollectibleFlags) != 0;
  return {start, start + size,   row, read_debug_info(process_.word_at(header + kDebugInfoInHeader)),
          "",    may_be_unloaded};
}

void CompiledMethods::keep(MethodRecord record) {
  std::lock_guard lock(mutex_);
  const auto after = records_.erase(records_.lower_bound(record.start), records_.lower_bound(record.end));
  const uint64_t start = record.start;
  records_.emplace_hint(after, start, std::move(record));
}

void CompiledMethods::remember(uint64_t start, uint64_t size) {
  if (format_ != IlMapFormat::unknown) keep(read_record(start, size, process_.word_at(start - sizeof start)));
}

std::optional<MethodRecord> CompiledMethods::remembered(uint64_t address) const {
  std::lock_guard lock(mutex_);
  const auto after = records_.upper_bound(address);
  if (after == records_.begin() || address >= std::prev(after)->second.end) return std::nullopt;
  return std::prev(after)->second;
}

// The header lists the method's body and then its handlers, each with a start, an end and unwind data, on x86-64.
// Returns 0 if that is not what it finds.
uint64_t CompiledMethods::code_size(uint64_t header) const {
  constexpr uint64_t kMostFunctions = 4096;
  constexpr uint64_t kFunctionSize = 12;
  const uint64_t count = process_.word_at(header + kFunctionsInHeader) & UINT32_MAX;
  if (count > kMostFunctions) return 0;
  const std::string table = process_.read(header + kFunctionsInHeader + 4, count * kFunctionSize);
  const uint32_t first = ByteReader(table).u32();
  uint32_t end = first;
  for (ByteReader functions(table); functions.remaining() > 0; functions.skip(4)) {
    const uint32_t begin = functions.u32();
    if (begin < end) return 0;
    end = functions.u32();
    if (end <= begin) return 0;
  }
  return end - first;
}

void CompiledMethods::search(uint64_t address, const LoadedFiles& files) {
  constexpr uint64_t kCodeAlignment = 16;
  constexpr uint64_t kLongestSearch = 64 << 10;
  if (format_ == IlMapFormat::unknown || remembered(address)) return;
  std::string page;
  for (uint64_t start = address / kCodeAlignment * kCodeAlignment; address - start < kLongestSearch;
       start -= kCodeAlignment) {
    const uint64_t before = start - sizeof start;
    if (page.empty() || start % kSmallestPage == 0)
      page = process_.read(before / kSmallestPage * kSmallestPage, kSmallestPage);
    if (page.empty()) break;
    const uint64_t header = ByteReader(page, before % kSmallestPage).u64();
    const uint64_t size = may_be_pointer(header) && header % sizeof header == 0 ? code_size(header) : 0;
    if (address - start >= size) continue;
    MethodRecord record = read_record(start, size, header);
    record.assembly =
        assembly_of_type(process_, files, process_.word_at(chunk_of(process_.word_at(header + kDescriptorInHeader))));
    if (!record.assembly.empty()) return keep(std::move(record));
  }
}

}  // namespace tracelens::jit::dotnet
