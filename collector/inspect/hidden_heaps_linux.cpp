#include "collector/inspect/hidden_heaps.h"

#include <fmt/format.h>

#include <cstring>

#include "collector/inspect/layout.h"
#include "collector/inspect/module_file.h"

namespace tracelens::inspect {
namespace {

using track::MemorySource;

constexpr uint64_t kKibibyte = 1024;
constexpr uint64_t kMebibyte = 1024 * kKibibyte;

bool takes_large_pieces(const MemorySource& module) {
  return module.moves_break || module.largest_mapping >= 2 * kMebibyte;
}
bool takes_any_pieces(const MemorySource& module) {
  return module.moves_break || module.largest_mapping >= 64 * kKibibyte;
}
// Python's arenas have had two sizes.
bool takes_python_arenas(const MemorySource& module) {
  return (module.round_mappings & (256 * kKibibyte | kMebibyte)) != 0;
}
bool takes_glib_slabs(const MemorySource& module) {
  return module.takes_aligned_blocks && module.path.find("libglib-2.0") != std::string::npos;
}

struct KnownAllocator {
  const char* code;
  const char* name;
  bool (*is_at_work)(const MemorySource&);
  std::string_view message;  // A constant that a stripped file still has. It must contain kCommonText.
  std::vector<std::string_view> functions;
  const char* cure;
};

// One pass over a file's constants then finds every message.
constexpr std::string_view kCommonText = "alloc";
constexpr char kLinkShared[] =
    "Keep the module's symbols, link the allocator as a shared library, or build with the system's malloc";
constexpr uint32_t kPatchable = 0b111;  // The first three of known_allocators().

const std::vector<KnownAllocator>& known_allocators() {
  // clang-format off
  static const std::vector<KnownAllocator> all = {
      {"jemalloc", "jemalloc", takes_large_pieces, "<jemalloc>: Error in", {}, kLinkShared},
      {"mimalloc", "mimalloc", takes_large_pieces, "mimalloc: warning: ", {}, kLinkShared},
      {"tcmalloc", "tcmalloc", takes_any_pieces, "/tcmalloc.cc", {}, kLinkShared},
      {"python", "Python's allocator for small objects", takes_python_arenas, "pymalloc_debug", {},
       "Run with PYTHONMALLOC=malloc"},
      {"php", "PHP's allocator", takes_large_pieces, "", {"_emalloc"}, "Run with USE_ZEND_ALLOC=0"},
      {"glib_slices", "GLib's slice allocator", takes_glib_slabs, "always-malloc", {}, "Run with G_SLICE=always-malloc"},
      {"allocator", "an allocator", takes_any_pieces, "TBBmalloc: ",
       {"malloc", "dlmalloc", "mspace_malloc", "rpmalloc", "sn_malloc", "sn_rust_alloc", "tlsf_malloc"},
       "Build with the system's malloc"},
  };
  // clang-format on
  return all;
}

// These two return a bit for each of known_allocators().

uint32_t search_constants(const symbols::ElfFile& file) {
  constexpr size_t kPieceBytes = 256 * kKibibyte;
  constexpr size_t kOverlap = 64;
  const Elf64_Shdr* section = file.section(".rodata");
  if (section == nullptr || !file.file().holds(section->sh_offset, section->sh_size)) return 0;
  uint32_t found = 0;
  std::vector<char> buffer(kPieceBytes + kOverlap);
  for (uint64_t offset = 0; offset < section->sh_size; offset += kPieceBytes) {
    const std::span<char> room(buffer.data(), std::min<uint64_t>(buffer.size(), section->sh_size - offset));
    const std::string_view piece(room.data(), file.file().read(section->sh_offset + offset, room));
    for (size_t at = 0;
         const void* hit = memmem(piece.data() + at, piece.size() - at, kCommonText.data(), kCommonText.size()); ++at) {
      at = static_cast<const char*>(hit) - piece.data();
      for (uint32_t bit = 1; const KnownAllocator& allocator : known_allocators()) {
        const size_t before = allocator.message.find(kCommonText);
        if (before <= at && piece.substr(at - before).starts_with(allocator.message)) found |= bit;
        bit <<= 1;
      }
    }
  }
  return found;
}

uint32_t search_symbols(const symbols::ElfFile& file) {
  uint32_t found = 0;
  for_each_defined_function(file, [&](std::string_view name, const Elf64_Sym& symbol) {
    // An exported malloc is traced, or else the process is known to be untraced.
    if (!name.ends_with(kCommonText) || (name == "malloc" && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)) return;
    for (uint32_t bit = 1; const KnownAllocator& allocator : known_allocators()) {
      if (std::ranges::count(allocator.functions, name) != 0) found |= bit;
      bit <<= 1;
    }
  });
  return found;
}

uint32_t allocators_in(const platform::ProcessView& view, const MemorySource& module, decode::SharedState& shared) {
  if (const auto known = shared.allocators_in_module.find(module.id); known != shared.allocators_in_module.end()) {
    return known->second;
  }
  const std::optional<symbols::ElfFile> file = open_module_file(view, module);
  return file ? shared.allocators_in_module[module.id] = search_constants(*file) | search_symbols(*file) : 0;
}

// Only an allocator has a use for more than a little of that segment.
bool has_own_break(const track::MappingTracker& mappings) {
  uint64_t bytes = 0;
  for (const auto& [start, piece] : mappings.pieces()) {
    const protocol::Function function = piece.site.function();
    const bool is_break = function == protocol::Function::sbrk || function == protocol::Function::brk;
    if (is_break && !piece.is_allocators) bytes += piece.end - start;
  }
  return bytes >= 64 * kKibibyte;
}

}  // namespace

bool has_known_allocator(const symbols::ElfFile& file) { return (search_constants(file) & kPatchable) != 0; }

void explain_untraced_allocator(const decode::ProcessState& state, std::string& untraced) {
  for (const MemorySource& module : state.sources.modules()) {
    if (untraced.empty() || !module.is_executable || module.why_not_patched.empty()) continue;
    untraced = fmt::format("an allocator is linked into it, and is not hooked: {}. Link it as a shared library",
                           module.why_not_patched);
  }
}

std::vector<profile::Notice> find_hidden_heaps(const platform::ProcessView& view, const decode::ProcessState& state) {
  std::vector<profile::Notice> heaps;
  // An executable that exports its own malloc has been reported as untraced already.
  if (!state.untraced.empty() && state.heap.allocations() == 0) return heaps;
  for (const MemorySource& module : state.sources.modules()) {
    const auto add = [&](const KnownAllocator& allocator) {
      const std::string file = module.path.substr(module.path.rfind('/') + 1);
      const std::string why = module.why_not_patched.empty() ? "" : ": " + module.why_not_patched;
      const profile::Notice heap{allocator.code, fmt::format("memory comes from {} in {}, which is not traced{}. {}",
                                                             allocator.name, file, why, allocator.cure)};
      if (std::ranges::count(heaps, heap) == 0) heaps.push_back(heap);
    };
    if (module.moves_break && state.advice.patched_modules.contains(module.start) && is_break_shared(state)) {
      heaps.push_back({"shared_break",
                       "its allocator shares sbrk with other code, so old pointers in free space can hide leaks. Link "
                       "the allocator as a shared library"});
    }
    const KnownAllocator& unnamed = known_allocators().back();
    const bool is_patched = state.advice.patched_modules.contains(module.start);
    // One that hands out an array takes no memory that we could see.
    const bool has_unhooked_malloc = module.has_own_malloc && !module.why_not_patched.empty();
    bool is_named = is_patched;
    for (uint32_t bit = 1; const KnownAllocator& allocator : known_allocators()) {
      const bool is_found = !(is_patched && (bit & kPatchable) != 0) && allocator.is_at_work(module) &&
                            (allocators_in(view, module, state.shared) & bit) != 0;
      if (&allocator != &unnamed) {
        if (is_found) add(allocator);
        is_named |= is_found;
      } else if (!is_named &&
                 (is_found || has_unhooked_malloc || (module.moves_break && has_own_break(state.mappings)))) {
        add(unnamed);
      }
      bit <<= 1;
    }
  }
  return heaps;
}

}  // namespace tracelens::inspect
