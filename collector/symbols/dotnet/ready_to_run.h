#pragma once

#include <cstdint>
#include <vector>

#include "collector/symbols/dotnet/pe_image.h"

namespace tracelens::jit::dotnet {

// The precompiled code of an assembly.
class ReadyToRun {
 public:
  struct Code {
    uint32_t begin = 0;  // RVAs.
    uint32_t end = 0;
    uint32_t method = 0;  // A row in the table of methods; 0 if the method is another assembly's.
  };

  // Knows no code if the image has none, or if any of its tables is not fully understood.
  explicit ReadyToRun(const PeImage& image);

  // The row of the method at `rva`, or 0.
  uint32_t method_at(uint32_t rva) const;

 private:
  std::vector<Code> code_;  // Methods and their exception handlers, in order of address.
};

}  // namespace tracelens::jit::dotnet
