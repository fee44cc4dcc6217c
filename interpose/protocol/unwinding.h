// What the library's unwinder tells the collector and asks of it, through the ring of modules.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracelens::protocol {

// The first field of an `unwinding` message.
enum class UnwindMessage : uint8_t {
  // A return address beyond which a stack has nothing. The collector marks any stack that ends elsewhere as cut.
  stack_start,
  // The start of a module. The answer is a FileTables, or nothing.
  find_tables,
  // The start of a module, and an offset in its .debug_frame. The answer is up to kTablePieceBytes from there.
  read_table,
};

// The unwind tables that only a module's section headers or its debug file lead to.
struct FileTables {
  uint64_t eh_frame_address;  // The file's own. It is loaded with the module, but has no index.
  uint64_t eh_frame_bytes;
  uint64_t debug_frame_bytes;
};

inline constexpr size_t kTablePieceBytes = 64 << 10;

}  // namespace tracelens::protocol
