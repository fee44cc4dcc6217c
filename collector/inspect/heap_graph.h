// The pointers that a scan has met, kept so that the holders can be worked out after the process has gone on.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "collector/inspect/block_list.h"
#include "collector/inspect/thread.h"
#include "collector/symbols/native/debug_search.h"
#include "collector/symbols/native/input_file.h"

namespace tracelens::inspect {

// Blocks are known by their numbers in the scan's BlockList.
struct HeapGraph {
  static constexpr uint32_t kFarWord = (1 << 20) - 1;
  static constexpr uint32_t kFarOffset = (1 << 12) - 1;
  static constexpr uint32_t kUnrecorded = UINT32_MAX;

  struct Pointer {
    uint32_t target;
    uint32_t word : 20;    // Its place in the block that it lies in, up to kFarWord.
    uint32_t offset : 12;  // How far into the target it points, up to kFarOffset.
  };
  struct Root {
    uint64_t address;  // Where it lies. 0 if that is unknown, or see register_address().
    uint32_t target;
    uint32_t offset;
  };
  struct Module {
    std::string path;
    bool is_executable = false;
    uint64_t bias = 0;
    Span span;
    std::optional<symbols::InputFile> file;  // None if it is no longer the file that was loaded.
    uint32_t index = 0;                      // Into Profile::modules.
    symbols::DebugSearch search;
    std::string name;  // For the user.
  };
  struct Stack {
    Thread thread;
    std::string name;
    bool is_main = false;
    Span span;                    // The part in use.
    std::vector<uint64_t> words;  // From its start, for unwinding. There may be fewer than it has.
  };

  // Stands for one of the `frame_registers` of a stack's thread. No memory lies there.
  static uint64_t register_address(size_t stack, size_t number) {
    return uint64_t{1} << 63 | stack << 16 | number << 3;
  }

  // Room that is never written takes no memory.
  void reserve(uint32_t block_count);
  // Sources come in rising order.
  void add_pointer(uint32_t source, uint64_t word, uint32_t target, uint64_t offset) {
    if (!take_room(sizeof(Pointer))) return;
    while (first_pointer.size() <= source) first_pointer.add(pointers.size());
    pointers.add({target, static_cast<uint32_t>(std::min<uint64_t>(word, kFarWord)), near_offset(offset)});
  }
  void add_root(uint64_t address, uint32_t target, uint64_t offset) {
    if (take_room(sizeof(Root))) roots.add({address, target, near_offset(offset)});
  }
  void end_pointers(uint32_t block_count) {
    while (first_pointer.size() <= block_count) first_pointer.add(pointers.size());
  }
  // Notes the blocks that start among these words with what may be a pointer to a vtable. In rising order.
  void add_first_words(const BlockList& list, uint64_t address, std::span<const uint64_t> words);
  // In rising order, after all the pointers.
  void add_block(uint64_t bytes, uint32_t site);
  void add_size(uint64_t bytes);

  uint32_t size() const { return sites.size(); }
  // A block that was not recorded counts for nothing.
  uint64_t bytes_of(uint32_t block) const { return sizes[block] != UINT16_MAX ? sizes[block] : large_sizes.at(block); }
  [[gnu::always_inline]] std::span<const Pointer> pointers_of(uint32_t block) const {
    return {pointers.begin() + first_pointer[block], pointers.begin() + first_pointer[block + 1]};
  }

  uint64_t room = UINT64_MAX;  // In bytes. Once it is used up, the graph is of no use.
  std::string failure;         // Why it is of no use, as a clause.

  track::FlatArray<Root> roots;
  track::FlatArray<Pointer> pointers;
  track::FlatArray<uint32_t> first_pointer;
  std::vector<bool> is_lost;
  std::vector<Stack> stacks;

  SpanSet constants;                     // Where vtables can lie.
  std::vector<uint64_t> vtables{0};      // The distinct first words that point there.
  track::FlatArray<uint16_t> vtable_of;  // By block.
  tsl::robin_map<uint64_t, uint16_t, AddressHash> vtable_numbers;

  // complete_graph() makes the rest from `blocks`, which it then drops.
  BlockList blocks;
  track::FlatArray<uint16_t> sizes;
  std::map<uint32_t, uint64_t> large_sizes;  // Of the blocks whose size is UINT16_MAX or more.
  track::FlatArray<uint32_t> sites;
  std::vector<Module> modules;

 private:
  static uint32_t near_offset(uint64_t offset) { return std::min<uint64_t>(offset, kFarOffset); }
  bool take_room(uint64_t bytes) {
    room -= std::min(room, bytes);
    return room != 0;
  }
};

}  // namespace tracelens::inspect
