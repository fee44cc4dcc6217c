#include "interpose/runtimes/dotnet/managed_code.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "interpose/platform/platform.h"
#include "interpose/unwind/cpu.h"

namespace tracelens::dotnet {
namespace {

constexpr uintptr_t kPage = cpu::kLargestPage;

// Its fields count from the base of an image, or of a heap of compiled code.
struct RuntimeFunction {
  uint32_t begin;
  uint32_t end;
  uint32_t unwind_info;
};

struct Directory {
  uint32_t offset;
  uint32_t size;
};

bool all_readable(uintptr_t start, uintptr_t end) {
  for (uintptr_t page = start / kPage * kPage; page < end; page += kPage) {
    if (!platform::is_readable(page)) return false;
  }
  return true;
}

ManagedFunction search(uintptr_t base, std::span<const RuntimeFunction> table, uintptr_t address) {
  const auto after = std::ranges::upper_bound(table, address - base, {}, &RuntimeFunction::begin);
  if (after == table.begin() || address - base >= after[-1].end) return {};
  return {base + after[-1].begin, base + after[-1].unwind_info};
}

// Precompiled code is in a PE image, which the runtime never unmaps once it has run code from it.
struct Image {
  uintptr_t base;
  uintptr_t end;
  std::span<const RuntimeFunction> functions;
};

struct KnownImage {
  Image image;
  std::atomic<bool> is_ready;
};

constexpr size_t kMaxImages = 2048;
constinit KnownImage images[kMaxImages] = {};
constinit std::atomic<size_t> image_count = 0;

const Image* known_image(uintptr_t address) {
  for (const KnownImage& known : std::span(images, std::min(image_count.load(), kMaxImages))) {
    // Pairs with the release store in remember().
    if (!known.is_ready.load(std::memory_order_acquire)) continue;
    if (address >= known.image.base && address < known.image.end) return &known.image;
  }
  return nullptr;
}

void remember(const Image& image) {
  const size_t number = image_count++;
  if (number >= kMaxImages) return;
  images[number].image = image;
  images[number].is_ready.store(true, std::memory_order_release);
}

bool read_image(uintptr_t base, Image& image) {
  struct {
    uint32_t signature;
    uint8_t before_size[76];
    uint32_t image_size;
    uint8_t before_exceptions[76];
    Directory exceptions;
    Directory between[10];
    Directory clr_header;
  } header;
  uint16_t magic = 0;
  uint32_t header_offset = 0;
  if (!copy_from(base, magic) || magic != 0x5A4D || !copy_from(base + 0x3C, header_offset) ||
      !copy_from(base + header_offset, header) || header.signature != 0x4550) {
    return false;
  }
  // The headers appear again wherever a section starts in the file's first page. Only from the base do offsets fit.
  constexpr uint64_t kStartOfClrHeader = 0x0005'0002'0000'0048;  // Its size, and version 2.5.
  if (uint64_t start = 0; !copy_from(base + header.clr_header.offset, start) || start != kStartOfClrHeader)
    return false;
  const uintptr_t table = base + header.exceptions.offset;
  const bool usable = table % alignof(RuntimeFunction) == 0 && all_readable(table, table + header.exceptions.size);
  image = {
      base,
      base + header.image_size,
      {reinterpret_cast<const RuntimeFunction*>(table), usable ? header.exceptions.size / sizeof(RuntimeFunction) : 0}};
  return true;
}

// In a single-file application, an image starts as far into its first page as it does in the bundle.
bool read_image_in_page(uintptr_t page, Image& image) {
  constexpr uintptr_t kAlignmentInBundle = 16;
  if (!platform::is_readable(page)) return false;
  for (uintptr_t base = page; base < page + kPage; base += kAlignmentInBundle) {
    if (memcmp(reinterpret_cast<const void*>(base), "MZ", 2) == 0 && read_image(base, image)) return true;
  }
  return false;
}

ManagedFunction find_in_new_image(uintptr_t address) {
  constexpr uintptr_t kAlignment = 64 << 10;
  constexpr uintptr_t kLargestImage = 256 << 20;
  for (uintptr_t base = address / kAlignment * kAlignment; base != 0 && address - base < kLargestImage;
       base -= kAlignment) {
    if (known_image(base) != nullptr) break;
    if (Image image; read_image_in_page(base, image)) {
      if (address < image.base || address >= image.end) break;
      remember(image);
      return search(image.base, image.functions, address);
    }
  }
  return {};
}

// The word before a compiled method points to this, and the method's functions follow: its body, then its handlers.
struct CodeHeader {
  uintptr_t debug_info, handler_info, gc_info, method;
  uint32_t function_count;
  RuntimeFunction body;
};

// Bytes of code can look like a pointer, but what it leads to will not be a table that fits this very place.
bool read_compiled(uintptr_t start, uintptr_t address, ManagedFunction& found) {
  constexpr uint32_t kMostFunctions = 4096;
  constexpr uint32_t kFarthestUnwindInfo = 64 << 10;
  const uintptr_t pointer = reinterpret_cast<const uintptr_t*>(start)[-1];
  CodeHeader header;
  if (pointer % 8 != 0 || pointer >> 47 != 0 || pointer >> 16 == 0 || !copy_from(pointer, header) ||
      header.function_count - 1 >= kMostFunctions || header.method == 0 || header.gc_info == 0) {
    return false;
  }
  const uintptr_t first = pointer + offsetof(CodeHeader, body);
  const std::span table(reinterpret_cast<const RuntimeFunction*>(first), header.function_count);
  const uintptr_t base = start - header.body.begin;
  uint8_t version = 0;
  if (!all_readable(first, first + table.size_bytes()) || header.body.begin >= header.body.end ||
      header.body.unwind_info - table.back().end > kFarthestUnwindInfo ||
      !copy_from(base + header.body.unwind_info, version) || (version & 7) != 1) {
    return false;
  }
  found = search(base, table, address);
  return true;
}

ManagedFunction find_compiled(uintptr_t address) {
  constexpr uintptr_t kAlignment = 16;
  constexpr uintptr_t kLongestMethod = 64 << 10;
  ManagedFunction found;
  uintptr_t readable_from = UINTPTR_MAX;
  for (uintptr_t start = address / kAlignment * kAlignment; address - start < kLongestMethod; start -= kAlignment) {
    if (start - 8 < readable_from) {
      readable_from = (start - 8) / kPage * kPage;
      if (!platform::is_readable(readable_from)) break;
    }
    if (read_compiled(start, address, found)) break;
  }
  return found;
}

}  // namespace

bool copy_from(uintptr_t address, void* into, size_t bytes) {
  if (address == 0 || !all_readable(address, address + bytes)) return false;
  memcpy(into, reinterpret_cast<const void*>(address), bytes);
  return true;
}

ManagedFunction find_managed_function(uintptr_t address) {
  if (const Image* image = known_image(address)) return search(image->base, image->functions, address);
  const ManagedFunction compiled = find_compiled(address);
  return compiled.start != 0 ? compiled : find_in_new_image(address);
}

}  // namespace tracelens::dotnet
