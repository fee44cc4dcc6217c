#include "collector/symbols/python/line_table.h"

#include <algorithm>

namespace tracelens::symbols::python {
namespace {

constexpr uint32_t kInstructionBytes = 2;

// Six bits a byte, the lowest first, and then the sign in the lowest bit.
int32_t read_signed(std::string_view bytes) {
  uint32_t value = 0;
  for (size_t at = 0; at < bytes.size() && at * 6 < 32; ++at) {
    value |= static_cast<uint32_t>(bytes[at] & 63) << at * 6;
    if ((bytes[at] & 64) == 0) break;
  }
  const auto magnitude = static_cast<int32_t>(value >> 1);
  return (value & 1) != 0 ? -magnitude : magnitude;
}

}  // namespace

void LineTable::add(uint32_t end, uint32_t line) {
  if (!ranges_.empty() && ranges_.back().line == line) ranges_.pop_back();
  ranges_.push_back({end, line});
}

// Each pair gives the bytes of code to pass, and the change of line after them.
void LineTable::decode_pairs_of_3_9() {
  uint32_t bytes = 0;
  uint32_t line = first_line_;
  for (size_t at = 0; at + 1 < encoded_.size(); at += 2) {
    bytes += static_cast<uint8_t>(encoded_[at]);
    add((bytes + 1) / kInstructionBytes, line);
    line += static_cast<int8_t>(encoded_[at + 1]);
  }
  add(UINT32_MAX, line);
}

// Each pair gives the bytes of code in a range, and the change of line before it.
void LineTable::decode_pairs_of_3_10() {
  constexpr int8_t kNoLine = -128;
  uint32_t bytes = 0;
  uint32_t line = first_line_;
  for (size_t at = 0; at + 1 < encoded_.size(); at += 2) {
    bytes += static_cast<uint8_t>(encoded_[at]);
    const auto change = static_cast<int8_t>(encoded_[at + 1]);
    if (change != kNoLine) line += change;
    add(bytes / kInstructionBytes, change != kNoLine ? line : 0);
  }
}

// Only an entry's first byte has its top bit set. It holds the entry's form, and how many instructions that covers.
void LineTable::decode_locations() {
  constexpr int kSameLine = 10;  // The next two forms are one and two lines on.
  constexpr int kNoColumns = 13;
  constexpr int kNoLocation = 15;
  uint32_t end = 0;
  uint32_t line = first_line_;
  for (size_t at = 0; at < encoded_.size(); ++at) {
    if ((encoded_[at] & 128) == 0) continue;
    const int form = encoded_[at] >> 3 & 15;
    if (form > kSameLine && form < kNoColumns) line += form - kSameLine;
    if (form >= kNoColumns && form < kNoLocation) line += read_signed(std::string_view(encoded_).substr(at + 1));
    end += (encoded_[at] & 7) + 1;
    add(end, form != kNoLocation ? line : 0);
  }
}

uint32_t LineTable::line_of(uint32_t instruction) {
  if (ranges_.empty()) {
    minor_version_ <= 9 ? decode_pairs_of_3_9() : minor_version_ == 10 ? decode_pairs_of_3_10() : decode_locations();
    encoded_ = std::string();
  }
  const auto range = std::ranges::upper_bound(ranges_, instruction, {}, &Range::end);
  return range != ranges_.end() ? range->line : 0;
}

}  // namespace tracelens::symbols::python
