// The compact containers of ReadyToRun images. Their design is in the runtime's docs/design/coreclr/botr.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "collector/symbols/jit/byte_reader.h"

namespace tracelens::jit::dotnet {

uint32_t read_packed(ByteReader& reader);

// Gets a reader at the start of one element, and fails that reader if the element makes no sense.
using ElementVisitor = std::function<void(uint32_t index, ByteReader& element)>;

// Both return false if the container or one of its elements is damaged.
bool visit_sparse_array(std::string_view bytes, const ElementVisitor& visit);
bool visit_hash_table(std::string_view bytes, const ElementVisitor& visit);

}  // namespace tracelens::jit::dotnet
