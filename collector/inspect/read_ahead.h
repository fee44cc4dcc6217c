// Copies another process's memory in batches. For a long read, a thread copies the next while the caller searches one.
#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <span>

#include "collector/inspect/spans.h"
#include "collector/platform/thread.h"

namespace tracelens::inspect {

class ReadAhead {
 public:
  struct Batch {
    std::vector<Span> pieces;     // Of whole words, in rising order.
    std::vector<uint64_t> words;  // Theirs, one piece after the other,
    uint64_t copied_bytes = 0;    // as far as this. The caller must read the rest in another way.
  };

  static constexpr size_t kMostPieces = 256;
  // Returns how many bytes it has copied. It must not throw, and two threads may call it at once.
  using Copy = std::function<uint64_t(std::span<const Span> pieces, void* into)>;

  // `spans` outlives this.
  ReadAhead(const SpanSet& spans, Copy copy);
  ReadAhead(const ReadAhead&) = delete;
  ~ReadAhead();

  // Valid until the next call. The last has no pieces.
  Batch& next();

 private:
  static constexpr size_t kBatches = 4;

  void plan(Batch& batch);
  void fill(Batch& batch) const;
  bool has_room() const;
  void fill_next(std::unique_lock<std::mutex>& lock);
  void fill_all();

  const Copy copy_;
  std::array<Batch, kBatches> batches_;
  std::mutex mutex_;  // Guards the rest.
  std::vector<Span>::const_iterator span_;
  const std::vector<Span>::const_iterator end_;
  uint64_t done_to_ = 0;
  std::array<bool, kBatches> is_full_{};
  size_t planned_ = 0;
  size_t taken_ = 0;  // The caller still has the last of these.
  bool is_closing_ = false;
  std::condition_variable changed_;
  std::optional<platform::Thread> thread_;
};

}  // namespace tracelens::inspect
