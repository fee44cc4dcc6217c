#pragma once

#include <cstdint>
#include <vector>

#include "collector/symbols/dotnet/pe_image.h"
#include "collector/symbols/dotnet/signatures.h"

namespace tracelens::jit::dotnet {

// The precompiled code of an assembly, or of all those in a composite image.
class ReadyToRun {
 public:
  struct Code {
    uint32_t begin = 0;  // RVAs.
    uint32_t end = 0;
    MethodReference method;
    uint32_t body = 0;  // The function at which that method starts: this one, unless it is an exception handler.
  };

  struct Place {
    std::string assembly;   // That defines the method. Empty for the image's own.
    uint32_t method = 0;    // A row in that assembly's table of methods.
    uint32_t function = 0;  // The method's body, as an index in the image's table of functions.
    uint32_t offset = 0;    // From the start of that.
  };

  // Knows no code if the image has none, or if any of its tables is not fully understood.
  // `references` are the assemblies that the image's own metadata refers to.
  ReadyToRun(const PeImage& image, std::vector<std::string> references);

  // Its method is 0 if there is none at `rva`.
  Place place_of(uint32_t rva) const;

 private:
  std::vector<Code> code_;            // Methods and their exception handlers, in order of address.
  std::vector<std::string> modules_;  // By the image's numbers for them.
};

// The major version of the format. 0 if the image is not precompiled.
uint16_t ready_to_run_version(const PeImage& image);

bool is_composite(const PeImage& image);

// A sparse array with the debug information of each method's body.
std::string read_debug_section(const PeImage& image);

}  // namespace tracelens::jit::dotnet
