#pragma once

#include <cstdint>

#include "collector/symbols/jit/byte_reader.h"

namespace tracelens::jit::dotnet {

struct MethodReference {
  uint32_t row = 0;     // In its assembly's table of methods. 0 if it is given in another way.
  uint32_t module = 0;  // The image's number for that assembly. 0 for the image's own.
};

// Reads the signature of a generic method's instance in a ReadyToRun image. Fails the reader on what it does not know.
MethodReference read_instance_signature(ByteReader& reader);

}  // namespace tracelens::jit::dotnet
