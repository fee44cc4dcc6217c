#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collector/symbols/dotnet/metadata.h"
#include "collector/symbols/dotnet/ready_to_run.h"

namespace tracelens::jit::dotnet {

// What an assembly's file says. All of it is copied out at once, so the file may then change.
class Assembly {
 public:
  // Null if it is damaged. A composite image has code, but no methods of its own.
  static std::unique_ptr<Assembly> read(const PeImage& image);

  std::string name() const { return assembly_name(tables_); }
  std::vector<NativeImport> imports() const { return native_imports(tables_); }

  // As in a frame. Empty if the table of methods has no such row.
  std::string method(uint32_t row) const { return method_name(tables_, row); }

  // The precompiled code at that place in the file.
  ReadyToRun::Place place_of(uint64_t file_offset) const;

 private:
  Assembly(const PeImage& image, MetadataTables tables)
      : layout_(image.layout()), tables_(std::move(tables)), code_(image, assembly_references(tables_)) {}

  PeLayout layout_;
  MetadataTables tables_;
  ReadyToRun code_;
};

}  // namespace tracelens::jit::dotnet
