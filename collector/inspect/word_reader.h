// Reads single words of another process's memory, with one system call for many that lie close together.
#pragma once

#include "collector/inspect/memory.h"

namespace tracelens::inspect {

class WordReader {
 public:
  // It reads aligned pieces of `piece_bytes`, but nothing at or above `limit`.
  explicit WordReader(Memory& memory, uint64_t piece_bytes = 4096, uint64_t limit = UINT64_MAX)
      : memory_(memory), piece_bytes_(piece_bytes), limit_(limit) {}

  // The aligned word that holds `address`. What cannot be read is zero.
  uint64_t operator[](uint64_t address) {
    if (address >= limit_) return 0;
    if (address - start_ >= words_.size() * sizeof address) {
      start_ = address / piece_bytes_ * piece_bytes_;
      words_.resize((std::min(piece_bytes_, limit_ - start_) + sizeof address - 1) / sizeof address);
      memory_.read(start_, words_.data(), words_.size() * sizeof address);
    }
    return words_[(address - start_) / sizeof address];
  }

 private:
  Memory& memory_;
  const uint64_t piece_bytes_;
  const uint64_t limit_;
  uint64_t start_ = 0;
  std::vector<uint64_t> words_;
};

}  // namespace tracelens::inspect
