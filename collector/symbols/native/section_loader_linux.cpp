#include "collector/symbols/native/section_loader.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <lzma.h>
#include <sys/mman.h>
#include <zstd.h>

#include <algorithm>

#include "collector/symbols/native/bytes.h"
#include "collector/symbols/native/section_cache.h"

namespace tracelens::symbols {
namespace {

constexpr uint64_t kLargestCopy = uint64_t{16} << 20;
constexpr uint32_t kCompressedByZstd = 2;  // ELFCOMPRESS_ZSTD, which glibc has from 2.37.

std::string gnu_compressed_name(std::string_view name) { return ".z" + std::string(name.substr(1)); }

SectionData allocate_section(uint64_t size) {
  constexpr uint64_t kHugePage = uint64_t{2} << 20;
  // These zeros end a last string or number that a damaged file left open.
  constexpr uint64_t kSpareBytes = 16;
  const uint64_t room = std::min(size, UINT64_MAX - kSpareBytes) + kSpareBytes;
  // Page faults, taken one by one, cost as much as inflating.
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (room <= kHugePage ? MAP_POPULATE : 0);
  void* memory = mmap(nullptr, room, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (memory == MAP_FAILED) throw UnreadableDebugInfo("a section does not fit in memory");
  if (room > kHugePage) madvise(memory, room, MADV_HUGEPAGE);
  char* const start = static_cast<char*>(memory);
  return {{start, [room](char* mapping) { munmap(mapping, room); }}, {start, size}};
}

bool unpack_zlib(std::string_view packed, const SectionData& into) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), &libdeflate_free_decompressor);
  return inflater && libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), into.memory.get(),
                                                into.bytes.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

bool unpack_zstd(std::string_view packed, const SectionData& into) {
  return ZSTD_decompress(into.memory.get(), into.bytes.size(), packed.data(), packed.size()) == into.bytes.size();
}

SectionData unpack_section(std::string_view packed, uint32_t method, uint64_t size) {
  if (method != ELFCOMPRESS_ZLIB && method != kCompressedByZstd) {
    throw UnreadableDebugInfo(fmt::format("it is compressed by an unknown method, number {}", method));
  }
  SectionData section = allocate_section(size);
  const auto unpack = method == ELFCOMPRESS_ZLIB ? unpack_zlib : unpack_zstd;
  if (!unpack(packed, section)) throw UnreadableDebugInfo("a compressed section is damaged");
  return section;
}

}  // namespace

bool has_debug_section(const ElfFile& elf, std::string_view name) {
  return elf.section(name) != nullptr || elf.section(gnu_compressed_name(name)) != nullptr;
}

SectionData SectionLoader::map(const InputFile& file, uint64_t offset, uint64_t size) {
  constexpr uint64_t kLargestPage = uint64_t{64} << 10;
  const uint64_t lead = offset % kLargestPage;
  const SectionData pages = allocate_section(lead + size);
  struct stat status {};
  std::optional<InputFile> kept = file.duplicate();
  if (!kept || fstat(file.descriptor(), &status) != 0 ||
      mmap(pages.memory.get(), lead + size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file.descriptor(),
           static_cast<off_t>(offset - lead)) == MAP_FAILED) {
    throw UnreadableDebugInfo("it cannot be mapped into memory");
  }
  const bool is_known = std::ranges::any_of(mapped_, [&](const MappedFile& other) {
    return other.status.st_dev == status.st_dev && other.status.st_ino == status.st_ino;
  });
  if (!is_known) mapped_.push_back({std::move(*kept), status});
  return pages.slice(lead);
}

SectionData SectionLoader::load(const InputFile& file, uint64_t offset, uint64_t size) {
  if (!file.holds(offset, size)) throw UnreadableDebugInfo("it is cut off");
  if (size > kLargestCopy && file.descriptor() >= 0) return map(file, offset, size);
  SectionData section = allocate_section(size);
  if (file.read(offset, std::span(section.memory.get(), size)) != size) throw UnreadableDebugInfo("it is cut off");
  return section;
}

SectionData SectionLoader::load_one(const ElfFile& elf, const Elf64_Shdr& section, bool has_gnu_header) {
  if (!has_gnu_header && (section.sh_flags & SHF_COMPRESSED) == 0) {
    return load(elf.file(), section.sh_offset, section.sh_size);
  }
  // GNU's header is "ZLIB", and then the size with its highest byte first.
  const size_t header_bytes = has_gnu_header ? 12 : sizeof(Elf64_Chdr);
  const std::string start = elf.file().read(section.sh_offset, std::min<uint64_t>(header_bytes, section.sh_size));
  const Elf64_Chdr header =
      has_gnu_header ? Elf64_Chdr{.ch_type = ELFCOMPRESS_ZLIB, .ch_size = __builtin_bswap64(field<uint64_t>(start, 4))}
                     : field<Elf64_Chdr>(start, 0);
  const CachedSection cached(elf, section.sh_offset, header.ch_size);
  if (const std::optional<InputFile> file = cached.open()) {
    try {
      const SectionData contents = map(*file, 0, file->size());
      if (cached.is_sound(contents.bytes)) return contents.slice(0, header.ch_size);
    } catch (const UnreadableDebugInfo&) {  // NOLINT(bugprone-empty-catch): the section itself is still there.
    }
  }
  const std::string stored = elf.content(&section);
  const std::string_view packed = std::string_view(stored).substr(std::min(header_bytes, stored.size()));
  SectionData unpacked = unpack_section(packed, header.ch_type, header.ch_size);
  cached.store(unpacked.bytes);
  return unpacked;
}

SectionData SectionLoader::load(const ElfFile& elf, std::string_view name) {
  const std::string gnu_name = gnu_compressed_name(name);
  std::vector<SectionData> parts;
  uint64_t size = 0;
  for (const Elf64_Shdr& section : elf.sections()) {
    const std::string_view own = elf.name_of(section);
    if ((own != name && own != gnu_name) || section.sh_type == SHT_NOBITS) continue;
    parts.push_back(load_one(elf, section, own == gnu_name));
    size += parts.back().bytes.size();
  }
  if (parts.size() <= 1) return parts.empty() ? SectionData{} : parts.front();
  SectionData joined = allocate_section(size);
  char* end = joined.memory.get();
  for (const SectionData& part : parts) end = std::ranges::copy(part.bytes, end).out;
  return joined;
}

bool SectionLoader::intact() const {
  return std::ranges::all_of(mapped_, [](const MappedFile& mapped) {
    const struct stat& then = mapped.status;
    struct stat now {};
    return fstat(mapped.file.descriptor(), &now) == 0 && now.st_size == then.st_size &&
           now.st_mtim.tv_sec == then.st_mtim.tv_sec && now.st_mtim.tv_nsec == then.st_mtim.tv_nsec;
  });
}

std::string unpack_xz(std::string_view packed) {
  constexpr uint64_t kMostBytes = uint64_t{1} << 30;
  // The size is not known beforehand, and a symbol table packs to about a fifth.
  for (uint64_t room = 8 * packed.size() + 4096; room <= kMostBytes; room *= 4) {
    std::string bytes(room, '\0');
    uint64_t most_memory = kMostBytes;
    size_t taken = 0;
    size_t written = 0;
    const lzma_ret result =
        lzma_stream_buffer_decode(&most_memory, 0, nullptr, reinterpret_cast<const uint8_t*>(packed.data()), &taken,
                                  packed.size(), reinterpret_cast<uint8_t*>(bytes.data()), &written, bytes.size());
    if (result == LZMA_BUF_ERROR) continue;
    if (result != LZMA_OK) break;
    bytes.resize(written);
    return bytes;
  }
  throw UnreadableDebugInfo("its MiniDebugInfo is damaged");
}

}  // namespace tracelens::symbols
