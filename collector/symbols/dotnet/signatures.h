#pragma once

#include <cstdint>

#include "collector/symbols/jit/byte_reader.h"

namespace tracelens::jit::dotnet {

// Reads the signature of a generic method's instance in a ReadyToRun image. Returns the method's row in the image's
// own metadata, or 0 if it is another assembly's method. Fails the reader on what it does not know.
uint32_t read_instance_signature(ByteReader& reader);

}  // namespace tracelens::jit::dotnet
