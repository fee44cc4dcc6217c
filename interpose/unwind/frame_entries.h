// The entries of an unwind table: a description (FDE) for each function, and common entries (CIEs) that those share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/unwind/dwarf_bytes.h"

namespace tracelens::unwind {

// What both kinds start with.
struct EntryHeader {
  static constexpr size_t kMostBytes = 20;

  explicit EntryHeader(const uint8_t* entry) {
    DwarfBytes in{entry};
    length = in.fixed<uint32_t>();
    const bool is_long = length == UINT32_MAX;
    if (is_long) length = in.fixed<uint64_t>();
    after_length = in.at;
    if (length != 0) link = is_long ? in.fixed<uint64_t>() : in.fixed<uint32_t>();
    link_is_all_ones = link == (is_long ? UINT64_MAX : UINT32_MAX);
    body = in.at;
  }

  const uint8_t* end() const { return after_length + length; }

  uint64_t length = 0;  // 0 ends an .eh_frame.
  const uint8_t* after_length = nullptr;
  // Leads to a description's common entry: back from `after_length` in .eh_frame, or from the start of .debug_frame.
  // A common entry itself has 0 in the one, and all ones in the other.
  uint64_t link = 0;
  bool link_is_all_ones = false;
  const uint8_t* body = nullptr;
};

struct CommonEntry {
  // `is_understood` is false for one of an unknown version or augmentation.
  explicit CommonEntry(const uint8_t* entry);

  bool is_understood = false;
  uint64_t code_factor = 0;
  int64_t data_factor = 0;
  uint8_t pointer_encoding = 0;
  bool has_augmentation_data = false;
  bool is_signal_frame = false;
  const uint8_t* instructions = nullptr;
  const uint8_t* end = nullptr;
};

// One function's entries.
struct FrameEntry {
  const uint8_t* description = nullptr;
  const uint8_t* common = nullptr;
  uintptr_t bias = 0;  // .debug_frame has the file's own addresses.
};

struct Description {
  Description(const uint8_t* entry, const CommonEntry& common) {
    const EntryHeader header(entry);
    DwarfBytes in{header.body};
    code_start = in.pointer(common.pointer_encoding);
    code_bytes = in.pointer(common.pointer_encoding & 0x0f);
    const uint64_t data_bytes = common.has_augmentation_data ? in.uleb() : 0;
    instructions = in.at + data_bytes;
    end = header.end();
  }

  uintptr_t code_start;
  uintptr_t code_bytes;
  const uint8_t* instructions;
  const uint8_t* end;
};

inline CommonEntry::CommonEntry(const uint8_t* entry) {
  const EntryHeader header(entry);
  DwarfBytes in{header.body};
  end = header.end();
  const auto version = in.fixed<uint8_t>();
  const uint8_t* augmentation = in.at;
  while (in.at < end && in.fixed<uint8_t>() != 0) {
  }
  has_augmentation_data = *augmentation == 'z';
  const bool is_plain = *augmentation == 0 || (augmentation[0] == 'S' && augmentation[1] == 0);
  if (in.at >= end || version == 0 || version > 4 || !(has_augmentation_data || is_plain)) return;
  if (version == 4) in.at += 2;  // The sizes of an address and of a segment selector.
  code_factor = in.uleb();
  data_factor = in.sleb();
  version == 1 ? in.fixed<uint8_t>() : in.uleb();  // The return address's column, which is fixed for a CPU.
  const uint64_t data_bytes = has_augmentation_data ? in.uleb() : 0;
  if (in.at > end || data_bytes > static_cast<uint64_t>(end - in.at)) return;
  instructions = in.at + data_bytes;
  for (; *augmentation != 0 && in.at <= instructions; ++augmentation) {
    if (*augmentation == 'R') pointer_encoding = in.fixed<uint8_t>();
    if (*augmentation == 'P') in.pointer(in.fixed<uint8_t>());
    if (*augmentation == 'L') ++in.at;
    if (*augmentation == 'S') is_signal_frame = true;
  }
  is_understood = true;
}

}  // namespace tracelens::unwind
