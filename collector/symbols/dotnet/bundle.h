// The files that a single-file application carries after its executable. The format is that of the SDK's
// Microsoft.NET.HostModel.Bundle.Manifest.
#pragma once

#include <memory>
#include <vector>

#include "collector/symbols/dotnet/pe_image.h"

namespace tracelens::jit::dotnet {

class Bundle {
 public:
  struct File {
    std::string name;  // Relative to the executable's folder.
    uint64_t offset = 0;
    uint64_t bytes = 0;
    uint64_t packed_bytes = 0;  // 0 unless it is compressed.
  };

  // `marker` is where the executable keeps the offset of its manifest. Nothing if there is none, or it is damaged.
  static std::optional<Bundle> read(symbols::InputFile executable, uint64_t marker);

  const std::vector<File>& files() const { return files_; }
  // The one that lies uncompressed at this place in the executable, or null.
  const File* file_at(uint64_t offset) const;
  bool has_compressed_files() const;
  ImageSource content(const File& file) const;

 private:
  std::shared_ptr<symbols::InputFile> executable_;
  std::vector<File> files_;  // By offset.
};

}  // namespace tracelens::jit::dotnet
