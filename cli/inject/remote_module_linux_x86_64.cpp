#include "cli/inject/remote_module.h"

#include <fmt/format.h>

#include <array>
#include <cstring>

namespace tracelens::inject {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr size_t kLongestChain = 1024;

uint32_t gnu_hash_of(std::string_view name) {
  uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
  return hash;
}

uint32_t plain_hash_of(std::string_view name) {
  uint32_t hash = 0;
  for (const char letter : name) {
    hash = (hash << 4) + static_cast<uint8_t>(letter);
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

}  // namespace

bool RemoteMemory::read(uint64_t address, void* into, size_t bytes) const {
  return pread(file_.get(), into, bytes, static_cast<off_t>(address)) == static_cast<ssize_t>(bytes);
}

std::string RemoteMemory::text_at(uint64_t address) const {
  char text[512] = {};
  std::ignore = pread(file_.get(), text, sizeof text - 1, static_cast<off_t>(address));
  return text;
}

std::optional<RemoteModule> RemoteModule::read(const RemoteMemory& memory, inspect::Span first, std::string path) {
  const auto header = memory.read<Elf64_Ehdr>(first.start);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) return std::nullopt;
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  if (!memory.read(first.start + header.e_phoff, segments.data(), segments.size() * sizeof(Elf64_Phdr))) {
    return std::nullopt;
  }
  const auto lowest = std::ranges::find(segments, PT_LOAD, &Elf64_Phdr::p_type);
  if (lowest == segments.end()) return std::nullopt;

  RemoteModule module;
  module.path_ = std::move(path);
  module.first_mapping_ = first;
  module.bias_ = first.start - (lowest->p_vaddr & -kPageBytes);
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_LOAD) continue;
    const inspect::Span span{module.bias_ + segment.p_vaddr, module.bias_ + segment.p_vaddr + segment.p_memsz};
    module.span_ = {first.start, span.end};
    if ((segment.p_flags & PF_X) != 0) {
      module.code_ = span;
      module.after_code_ = UINT64_MAX;
    } else {
      module.after_code_ = std::min(module.after_code_, span.start);
    }
  }
  const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (dynamic != segments.end()) module.read_dynamic_section(memory, *dynamic);
  return module;
}

void RemoteModule::read_dynamic_section(const RemoteMemory& memory, const Elf64_Phdr& segment) {
  constexpr size_t kMostEntries = 4096;
  std::vector<Elf64_Dyn> entries(std::min(segment.p_memsz / sizeof(Elf64_Dyn), kMostEntries));
  if (!memory.read(bias_ + segment.p_vaddr, entries.data(), entries.size() * sizeof(Elf64_Dyn))) return;
  for (const Elf64_Dyn& entry : entries) {
    if (entry.d_tag == DT_NULL) break;
    // Some loaders add the bias to these entries, and some leave them as they are in the file.
    const uint64_t address = entry.d_un.d_ptr + (contains(entry.d_un.d_ptr) ? 0 : bias_);
    if (entry.d_tag == DT_SYMTAB) symbols_ = address;
    if (entry.d_tag == DT_STRTAB) names_ = address;
    if (entry.d_tag == DT_VERSYM) versions_ = address;
    if (entry.d_tag == DT_GNU_HASH) gnu_hashes_ = address;
    if (entry.d_tag == DT_HASH) plain_hashes_ = address;
  }
}

// The numbers of the symbols that may have this name.
std::vector<uint32_t> RemoteModule::candidates_for(const RemoteMemory& memory, std::string_view name) const {
  constexpr uint64_t kEntry = sizeof(uint32_t);
  const auto entry = [&](uint64_t table, uint64_t number) { return memory.read<uint32_t>(table + number * kEntry); };
  const auto header = memory.read<std::array<uint32_t, 4>>(gnu_hashes_ != 0 ? gnu_hashes_ : plain_hashes_);
  const uint32_t bucket_count = header[0];
  std::vector<uint32_t> numbers;
  if (bucket_count == 0) return numbers;
  if (gnu_hashes_ == 0) {
    const uint64_t buckets = plain_hashes_ + 2 * kEntry;
    uint32_t number = entry(buckets, plain_hash_of(name) % bucket_count);
    for (; number != 0 && numbers.size() < kLongestChain; number = entry(buckets, bucket_count + number)) {
      numbers.push_back(number);
    }
    return numbers;
  }
  const uint32_t hash = gnu_hash_of(name);
  const uint64_t buckets = gnu_hashes_ + sizeof header + header[2] * sizeof(uint64_t);
  const uint32_t first = entry(buckets, hash % bucket_count);
  for (uint32_t number = first; number != 0 && number - first < kLongestChain; ++number) {
    const uint32_t link = entry(buckets, uint64_t{bucket_count} + number - header[1]);
    if ((link | 1) == (hash | 1)) numbers.push_back(number);
    if ((link & 1) != 0) break;
  }
  return numbers;
}

std::optional<inspect::Span> RemoteModule::find(const RemoteMemory& memory, std::string_view name) const {
  constexpr uint16_t kOnlyForOldPrograms = 0x8000;
  std::optional<inspect::Span> found;
  for (const uint32_t number : candidates_for(memory, name)) {
    const auto symbol = memory.read<Elf64_Sym>(symbols_ + number * sizeof(Elf64_Sym));
    if (symbol.st_shndx == SHN_UNDEF || memory.text_at(names_ + symbol.st_name) != name) continue;
    found = {bias_ + symbol.st_value, bias_ + symbol.st_value + symbol.st_size};
    if (versions_ == 0 || (memory.read<uint16_t>(versions_ + number * sizeof(uint16_t)) & kOnlyForOldPrograms) == 0) {
      break;
    }
  }
  return found;
}

uint64_t RemoteModule::address_of(const RemoteMemory& memory, std::string_view name) const {
  return find(memory, name).value_or(inspect::Span{}).start;
}

inspect::Span RemoteModule::padding() const {
  constexpr uint64_t kAlignment = 16;
  const uint64_t start = (code_.end + kAlignment - 1) & -kAlignment;
  const uint64_t end = (code_.end + kPageBytes - 1) & -kPageBytes;
  return end <= after_code_ ? inspect::Span{start, end} : inspect::Span{};
}

struct RemoteModule::Rules {
  std::optional<symbols::ElfFile> file;
  std::optional<symbols::FrameRules> tables;
};

void RemoteModule::load_rules(int64_t pid) const {
  if (rules_) return;
  rules_ = std::make_shared<Rules>();
  // The first finds even a deleted file, but only for root.
  for (const std::string& path :
       {fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, first_mapping_.start, first_mapping_.end),
        fmt::format("/proc/{}/root{}", pid, path_)}) {
    rules_->file = symbols::ElfFile::open(symbols::InputFile::open(path));
    if (!rules_->file) continue;
    rules_->tables.emplace(*rules_->file);
    return;
  }
}

std::optional<symbols::FrameRule> RemoteModule::rule_at(int64_t pid, uint64_t address, unsigned registers) const {
  load_rules(pid);
  return rules_->tables ? rules_->tables->at(address - bias_, registers) : std::nullopt;
}

}  // namespace tracelens::inject
