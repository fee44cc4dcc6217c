#include "collector/symbols/dotnet/portable_pdb.h"

#include <libdeflate.h>

#include <memory>

namespace tracelens::jit::dotnet {

std::string inflate_exactly(std::string_view packed, size_t size) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), &libdeflate_free_decompressor);
  std::string bytes(size, '\0');
  const bool is_whole = inflater && libdeflate_deflate_decompress(inflater.get(), packed.data(), packed.size(),
                                                                  bytes.data(), size, nullptr) == LIBDEFLATE_SUCCESS;
  return is_whole ? bytes : std::string();
}

}  // namespace tracelens::jit::dotnet
