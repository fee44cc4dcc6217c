// The files and lines of an assembly's methods. The format is in the runtime's
// docs/design/specs/PortablePdb-Metadata.md.
#pragma once

#include <optional>
#include <string>

#include "collector/symbols/dotnet/pe_image.h"

namespace tracelens::jit::dotnet {

struct SourceLine {
  std::string file;
  uint32_t line = 0;
};

class PortablePdb {
 public:
  // The one that was built with the image at `path`: in it, beside it, or where the compiler wrote it.
  static std::optional<PortablePdb> find(const PeImage& image, const std::string& path);
  // Nothing unless `bytes` are a portable PDB that starts with this id.
  static std::optional<PortablePdb> parse(std::string_view bytes, std::string_view id);

  // `method` is a row in the assembly's table of methods.
  std::optional<SourceLine> line_at(uint32_t method, uint32_t il_offset) const;

 private:
  PortablePdb() = default;

  std::string_view blob(uint64_t index) const;
  std::string document_name(uint32_t document) const;

  std::string blobs_;
  std::string documents_;
  std::string methods_;
  size_t blob_index_size_ = 0;
  size_t document_index_size_ = 0;
  size_t document_size_ = 0;
};

// Unpacks a raw deflate stream. Empty if it is damaged, or does not have that size.
std::string inflate_exactly(std::string_view packed, size_t size);

}  // namespace tracelens::jit::dotnet
