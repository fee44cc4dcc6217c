#include <dlfcn.h>

#include "base/error.h"
#include "viewer/page/compress.h"

namespace tracelens::page {

// Every macOS has zlib, but a cross build has neither its header nor its library to link with.
std::string compress(std::string_view bytes) {
  using Compress = int (*)(char* into, unsigned long* into_size, const char* from, unsigned long from_size);
  void* zlib = dlopen("/usr/lib/libz.1.dylib", RTLD_NOW);
  const auto zlib_compress = reinterpret_cast<Compress>(zlib != nullptr ? dlsym(zlib, "compress") : nullptr);
  unsigned long size = bytes.size() + bytes.size() / 1000 + 64;
  std::string packed(size, '\0');
  if (zlib_compress == nullptr || zlib_compress(packed.data(), &size, bytes.data(), bytes.size()) != 0) {
    throw UserError("cannot compress the profile with the system's zlib. Drop it on the page of 'tracelens view'.");
  }
  packed.resize(size);
  return packed;
}

}  // namespace tracelens::page
