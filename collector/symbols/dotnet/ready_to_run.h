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
    uint32_t body = 0;    // The function at which that method starts: this one, unless it is an exception handler.
  };

  struct Place {
    uint32_t method = 0;
    uint32_t function = 0;  // The method's body, as an index in the image's table of functions.
    uint32_t offset = 0;    // From the start of that.
  };

  // Knows no code if the image has none, or if any of its tables is not fully understood.
  explicit ReadyToRun(const PeImage& image);

  // Its method is 0 if there is none at `rva`.
  Place place_of(uint32_t rva) const;

 private:
  std::vector<Code> code_;  // Methods and their exception handlers, in order of address.
};

// The major version of the format. 0 if the image is not precompiled.
uint16_t ready_to_run_version(const PeImage& image);

// A sparse array with the debug information of each method's body.
std::string read_debug_section(const PeImage& image);

}  // namespace tracelens::jit::dotnet
