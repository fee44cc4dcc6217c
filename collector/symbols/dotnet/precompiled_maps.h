#pragma once

#include <unordered_map>

#include "collector/symbols/dotnet/il_map.h"
#include "collector/symbols/dotnet/ready_to_run.h"

namespace tracelens::jit::dotnet {

// The maps from one image's precompiled code to IL. Like Assembly, it copies all that it needs.
class PrecompiledMaps {
 public:
  explicit PrecompiledMaps(const PeImage& image);

  std::optional<uint32_t> il_offset(const ReadyToRun::Place& place) const;

 private:
  IlMapFormat format_;
  std::string debug_section_;
  std::unordered_map<uint32_t, uint64_t> debug_info_starts_;  // In that section, by function.
};

}  // namespace tracelens::jit::dotnet
