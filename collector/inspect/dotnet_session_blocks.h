// Recognises, by size and content, the blocks that the .NET runtime loses because it is traced.
// libcoreclr has no symbols, so a block's stack cannot tell. The layouts are those of src/native/eventpipe.
#pragma once

#include "collector/inspect/word_reader.h"

namespace tracelens::inspect {

class SessionBlocks {
 public:
  explicit SessionBlocks(Memory& memory) : words_(memory) {}

  // If `block` is one of them, adds its first byte to `found`, and that of any block which it owns.
  void recognise(Span block, std::vector<Span>& found);

 private:
  uint64_t word(uint64_t start, uint64_t index) { return words_[start + index * sizeof start]; }
  bool is_ended_thread(uint64_t start);
  bool is_empty_buffer_list(uint64_t start);
  bool is_provider_list(uint64_t start);
  bool is_our_provider(uint64_t start);
  bool is_folder_name(Span block);

  WordReader words_;
};

}  // namespace tracelens::inspect
