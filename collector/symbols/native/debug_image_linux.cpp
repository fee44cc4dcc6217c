#include "collector/symbols/native/debug_image.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace tracelens::symbols {
namespace {

constexpr std::array kNeeded = {".debug_info",   ".debug_abbrev",   ".debug_aranges",     ".debug_line",
                                ".debug_str",    ".debug_line_str", ".debug_str_offsets", ".debug_addr",
                                ".debug_ranges", ".debug_rnglists"};
constexpr uint64_t kLargestCopy = uint64_t{16} << 20;
constexpr uint64_t kLargestPage = uint64_t{64} << 10;
constexpr uint64_t kHugePage = uint64_t{2} << 20;
constexpr uint64_t kBestDeflateRatio = 1032;

uint64_t round_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }

bool inflate(std::string_view packed, std::span<char> into) {
  std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), &libdeflate_free_decompressor);
  return inflater && libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), into.data(), into.size(),
                                                nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

struct DebugImage::Part {
  enum class Way : uint8_t { copy, inflate, map };

  Way way = Way::copy;
  uint64_t file_offset = 0;
  uint64_t file_size = 0;
  Elf64_Shdr header{};  // In the image.

  Part(const InputFile& file, const Elf64_Shdr& section) : file_offset(section.sh_offset), file_size(section.sh_size) {
    // Another kind of compression keeps its flag and is left to libdw.
    header = {.sh_type = SHT_PROGBITS, .sh_flags = section.sh_flags & SHF_COMPRESSED, .sh_size = file_size};
    Elf64_Chdr packing{};
    if (header.sh_flags != 0 && file_size > sizeof packing) {
      file.read(file_offset, std::span(reinterpret_cast<char*>(&packing), sizeof packing));
    }
    if (packing.ch_type == ELFCOMPRESS_ZLIB && packing.ch_size / kBestDeflateRatio <= file_size) {
      way = Way::inflate;
      file_offset += sizeof packing;
      file_size -= sizeof packing;
      header.sh_flags = 0;
      header.sh_size = packing.ch_size;
    } else if (file_size > kLargestCopy) {
      way = Way::map;
    }
  }

  // Places it at or after `end`, and returns the new end.
  uint64_t place(uint64_t end) {
    bool mapped = way == Way::map;
    header.sh_offset = mapped ? round_up(end, kLargestPage) + file_offset % kLargestPage : end;
    // The spare byte ends a last string that a damaged file left open.
    return round_up(header.sh_offset + header.sh_size + 1, mapped ? kLargestPage : alignof(Elf64_Chdr));
  }
};

bool DebugImage::fill(const InputFile& file, const Part& part) {
  std::span into(memory_ + part.header.sh_offset, part.header.sh_size);
  if (part.way == Part::Way::copy) return file.read(part.file_offset, into) == into.size();
  if (part.way == Part::Way::inflate) return inflate(file.read(part.file_offset, part.file_size), into);
  if (!mapped_) mapped_ = InputFile::adopt(fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0));
  uint64_t lead = part.file_offset % kLargestPage;
  return mapped_ && fstat(file.descriptor(), &mapped_status_) == 0 &&
         mmap(into.data() - lead, into.size() + lead, PROT_READ, MAP_PRIVATE | MAP_FIXED, file.descriptor(),
              static_cast<off_t>(part.file_offset - lead)) != MAP_FAILED;
}

std::unique_ptr<DebugImage> DebugImage::load(const ElfFile& elf) {
  if (elf.section(".debug_info") == nullptr && elf.section(".debug_str") == nullptr) return nullptr;

  struct Front {
    Elf64_Ehdr header;
    std::array<Elf64_Shdr, kNeeded.size() + 2> sections;  // The null section, the names, then the parts.
    std::array<char, kNeeded.size() * 24> names;
  } front{.header = elf.header()};
  std::vector<Part> parts;
  uint64_t end = sizeof front;
  uint32_t names_end = 1;
  for (std::string_view name : kNeeded) {
    const Elf64_Shdr* section = elf.section(name);
    if (section == nullptr) continue;
    Part& part = parts.emplace_back(elf.file(), *section);
    end = part.place(end);
    part.header.sh_name = names_end;
    names_end += name.copy(&front.names[names_end], name.size()) + 1;
    front.sections[parts.size() + 1] = part.header;
  }
  front.sections[1] = {.sh_type = SHT_STRTAB, .sh_offset = offsetof(Front, names), .sh_size = names_end};
  front.header.e_phoff = front.header.e_phnum = 0;
  front.header.e_shoff = offsetof(Front, sections);
  front.header.e_shnum = parts.size() + 2;
  front.header.e_shstrndx = 1;

  std::unique_ptr<DebugImage> image(new DebugImage);
  void* memory = mmap(nullptr, end, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  if (end > kHugePage) madvise(memory, end, MADV_HUGEPAGE);  // Page faults cost as much as inflating.
  image->memory_ = static_cast<char*>(memory);
  image->size_ = end;
  std::memcpy(memory, &front, sizeof front);
  if (parts.empty() || !std::ranges::all_of(parts, [&](const Part& part) { return image->fill(elf.file(), part); }))
    return nullptr;
  elf_version(EV_CURRENT);
  image->elf_ = elf_memory(image->memory_, end);
  if (image->elf_ != nullptr) image->dwarf_ = dwarf_begin_elf(image->elf_, DWARF_C_READ, nullptr);
  return image->dwarf_ != nullptr ? std::move(image) : nullptr;
}

DebugImage::~DebugImage() {
  dwarf_end(dwarf_);
  elf_end(elf_);
  if (memory_ != nullptr) munmap(memory_, size_);
}

bool DebugImage::intact() const {
  if (!mapped_) return true;
  struct stat now {};
  return fstat(mapped_->descriptor(), &now) == 0 && now.st_size == mapped_status_.st_size &&
         now.st_mtim.tv_sec == mapped_status_.st_mtim.tv_sec && now.st_mtim.tv_nsec == mapped_status_.st_mtim.tv_nsec;
}

}  // namespace tracelens::symbols
