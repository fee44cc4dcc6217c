// A method's map from machine code to IL, which the runtime keeps for debuggers and its own stack traces.
// Compiled and precompiled code have the same format: see the runtime's vm/debuginfostore.cpp.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tracelens::jit::dotnet {

enum class IlMapFormat : uint8_t { unknown, nibbles, packed_bits };

inline constexpr uint16_t kFormatOfDotnet8 = 9;

// By the major version of a ReadyToRun image, which for the core library is also that of the runtime.
IlMapFormat il_map_format(uint16_t ready_to_run_version);

// A method's debug information starts with a header of at most this size, and then the map.
inline constexpr size_t kLongestDebugHeader = 12;

// Where the map ends in `debug_info`, which need only hold the header.
uint64_t il_map_end(std::string_view debug_info);

// Nothing for code that stands for no IL.
std::optional<uint32_t> il_offset_at(std::string_view debug_info, IlMapFormat format, uint64_t native_offset);

}  // namespace tracelens::jit::dotnet
