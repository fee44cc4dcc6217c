#pragma once

#include <memory>
#include <unordered_map>

#include "collector/symbols/dotnet/il_map.h"
#include "collector/symbols/dotnet/portable_pdb.h"
#include "collector/symbols/dotnet/ready_to_run.h"

namespace tracelens::jit::dotnet {

// The lines of one assembly's code. Like Assembly, it copies all that it needs.
class SourceLines {
 public:
  // Null unless the assembly has a portable PDB.
  static std::unique_ptr<SourceLines> read(symbols::InputFile file, const std::string& path);

  std::optional<SourceLine> in_compiled(uint32_t method, std::string_view debug_info, IlMapFormat format,
                                        uint64_t native_offset) const;
  std::optional<SourceLine> in_precompiled(const ReadyToRun::Place& place) const;

 private:
  SourceLines(const PeImage& image, PortablePdb pdb);

  PortablePdb pdb_;
  IlMapFormat format_;
  std::string debug_section_;
  std::unordered_map<uint32_t, uint64_t> debug_info_starts_;  // In that section, by function.
};

}  // namespace tracelens::jit::dotnet
