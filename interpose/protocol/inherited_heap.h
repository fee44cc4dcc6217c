// What the library keeps in its own memory about the heap. A forked child has a copy from the moment of the fork, and
// from that the collector learns of the blocks that the child has inherited.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tracelens::protocol {

// A map of where blocks start is a table of pointers to leaves, each of which covers this many address bits.
inline constexpr unsigned kLiveMapLeafBits = 30;
inline constexpr size_t kLiveMapLeaves = size_t{1} << (48 - kLiveMapLeafBits);

// A leaf is an array of words, each with a bit for every address at which a block can start.
struct LiveMapFormat {
  uint8_t alignment_bits;
  uint8_t log_of_bits_in_word;

  // Then the upper half of a word is the size of the largest block that it has had since it last had none.
  constexpr bool has_sizes() const { return log_of_bits_in_word == 5; }
  constexpr uint64_t bytes_per_word() const { return uint64_t{1} << (alignment_bits + log_of_bits_in_word); }
  constexpr uint64_t words_in_leaf() const { return (uint64_t{1} << kLiveMapLeafBits) / bytes_per_word(); }
};
inline constexpr LiveMapFormat kGlibcLiveMap{4, 6};  // A block's size is in its header.
inline constexpr LiveMapFormat kSizedLiveMap{3, 5};
inline constexpr uint64_t kLiveMapSizeUnit = 8;

// Memory that an allocator has mapped. An entry of no bytes is unused, and what does not fit the table is left out.
struct AllocatorMapping {
  std::atomic<uint64_t> start;
  std::atomic<uint64_t> bytes;
};
inline constexpr size_t kAllocatorMappings = 256;

// libc and the loader allocate from a static heap while the library starts.
inline constexpr size_t kBootstrapBytes = 256 << 10;

// The addresses of those. Each is 0 if there is none.
struct HeapBoard {
  std::atomic<uint64_t> glibc_live_map;
  std::atomic<uint64_t> foreign_live_map;  // Of any other allocator behind malloc.
  std::atomic<uint64_t> other_live_map;    // Of the allocators beside that one.
  std::atomic<uint64_t> allocator_mappings;
  // Of kBootstrapBytes. It is the only part of the library's own data in which the program can keep a pointer.
  std::atomic<uint64_t> bootstrap_heap;
  // A page that a forked child wrote when it joined, and that no descendant writes. While it is the child's alone, so
  // is every page that the child has written since. It is withdrawn at a fork that passes a hook.
  std::atomic<uint64_t> unshared_page;
};

}  // namespace tracelens::protocol
