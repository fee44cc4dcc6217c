#include "collector/inspect/read_ahead.h"

#include <thread>

#include "base/error.h"

namespace tracelens::inspect {
namespace {

constexpr uint64_t kBatchBytes = 256 << 10;

}  // namespace

ReadAhead::ReadAhead(const SpanSet& spans, Copy copy)
    : copy_(std::move(copy)), span_(spans.begin()), end_(spans.end()) {
  constexpr uint64_t kWorthAThread = 4 << 20;
  static const bool has_second_core = std::thread::hardware_concurrency() > 1;
  if (!has_second_core || spans.bytes() < kWorthAThread) return;
  // The thread must not throw.
  for (Batch& batch : batches_) batch.pieces.reserve(kMostPieces), batch.words.resize(kBatchBytes / kWord);
  try {
    thread_.emplace([this] { fill_all(); }).move_to_other_core();
  } catch (const UserError&) {  // NOLINT(bugprone-empty-catch): without a thread it only takes longer.
  }
}

ReadAhead::~ReadAhead() {
  const std::lock_guard lock(mutex_);
  is_closing_ = true;
  changed_.notify_one();
}

ReadAhead::Batch& ReadAhead::next() {
  if (!thread_) {
    plan(batches_[0]);
    return fill(batches_[0]), batches_[0];
  }
  std::unique_lock lock(mutex_);
  const size_t place = taken_++ % kBatches;
  changed_.notify_one();
  // Where copying takes longer than searching, the caller does its share.
  while (!is_full_[place]) has_room() ? fill_next(lock) : changed_.wait(lock);
  is_full_[place] = false;
  return batches_[place];
}

bool ReadAhead::has_room() const { return planned_ + 1 < taken_ + kBatches; }

void ReadAhead::fill_next(std::unique_lock<std::mutex>& lock) {
  const size_t place = planned_++ % kBatches;
  plan(batches_[place]);
  lock.unlock();
  fill(batches_[place]);
  lock.lock();
  is_full_[place] = true;
  changed_.notify_one();
}

void ReadAhead::fill_all() {
  for (std::unique_lock lock(mutex_); !is_closing_;) has_room() ? fill_next(lock) : changed_.wait(lock);
}

// One system call for many small pieces costs far less than one for each.
void ReadAhead::plan(Batch& batch) {
  batch.pieces.clear();
  uint64_t bytes = 0;
  while (span_ != end_ && batch.pieces.size() < kMostPieces) {
    const uint64_t start = (std::max(span_->start, done_to_) + kWord - 1) / kWord * kWord;
    if (start + kWord > span_->end) {
      ++span_;
      continue;
    }
    const uint64_t length = std::min((span_->end - start) / kWord * kWord, kBatchBytes);
    if (bytes + length > kBatchBytes) break;
    batch.pieces.push_back({start, done_to_ = start + length});
    bytes += length;
  }
  if (batch.words.size() < bytes / kWord) batch.words.resize(bytes / kWord);
}

void ReadAhead::fill(Batch& batch) const { batch.copied_bytes = copy_(batch.pieces, batch.words.data()); }

}  // namespace tracelens::inspect
