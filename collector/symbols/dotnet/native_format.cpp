#include "collector/symbols/dotnet/native_format.h"

#include <bit>

namespace tracelens::jit::dotnet {
namespace {

constexpr uint32_t kBlockSize = 16;

// The count of low one bits in the first byte is the count of further bytes.
struct Packed {
  uint32_t value;
  int bits;
};

Packed take_packed(ByteReader& reader) {
  uint8_t first = reader.u8();
  int more = std::countr_one(first);
  if (more > 4) reader.fail();
  if (more >= 4) return {reader.u32(), 32};
  return {static_cast<uint32_t>((first | reader.number(more) << 8) >> (more + 1)), 7 * (more + 1)};
}

int32_t read_packed_signed(ByteReader& reader) {
  auto [value, bits] = take_packed(reader);
  return static_cast<int32_t>(value << (32 - bits)) >> (32 - bits);
}

// A block of an array is a binary tree over `span` indices. Each node says which halves it has, or is a lone element.
bool visit_tree(std::string_view bytes, uint64_t position, uint32_t first, uint32_t span, const ElementVisitor& visit) {
  constexpr uint32_t kHasLow = 1;
  constexpr uint32_t kHasHigh = 2;
  ByteReader reader(bytes, position);
  if (span == 1) {
    visit(first, reader);
    return reader.ok();
  }
  uint32_t node = read_packed(reader);
  uint32_t rest = node >> 2;
  if ((node & (kHasLow | kHasHigh)) == 0) {
    if (rest < kBlockSize) visit(first / kBlockSize * kBlockSize + rest, reader);
    return reader.ok();
  }
  span /= 2;
  return reader.ok() && ((node & kHasLow) == 0 || visit_tree(bytes, reader.position(), first, span, visit)) &&
         ((node & kHasHigh) == 0 || visit_tree(bytes, position + rest, first + span, span, visit));
}

}  // namespace

uint32_t read_packed(ByteReader& reader) { return take_packed(reader).value; }

bool visit_sparse_array(std::string_view bytes, const ElementVisitor& visit) {
  ByteReader reader(bytes);
  uint32_t header = read_packed(reader);
  size_t base = reader.position();
  for (uint32_t first = 0; first < header >> 2 && reader.ok(); first += kBlockSize) {
    uint64_t offset = reader.number(size_t{1} << (header & 3));
    if (!reader.ok() || !visit_tree(bytes, base + offset, first, kBlockSize, visit)) return false;
  }
  return reader.ok();
}

bool visit_hash_table(std::string_view bytes, const ElementVisitor& visit) {
  // The buckets' entries are adjacent, so the start of the first and the end of the last bound them all.
  ByteReader buckets(bytes);
  uint8_t header = buckets.u8();
  if (header >> 2 >= 32) return false;
  size_t offset_size = size_t{1} << (header & 3);
  ByteReader entries(bytes, 1 + buckets.number(offset_size));
  buckets.skip(((uint64_t{1} << (header >> 2)) - 1) * offset_size);
  uint64_t end = 1 + buckets.number(offset_size);
  for (uint32_t index = 0; buckets.ok() && entries.ok() && entries.position() < end; ++index) {
    entries.skip(1);  // Part of the hash.
    size_t from = entries.position();
    ByteReader element(bytes, from + read_packed_signed(entries));
    visit(index, element);
    if (!element.ok()) return false;
  }
  return buckets.ok() && entries.ok();
}

}  // namespace tracelens::jit::dotnet
