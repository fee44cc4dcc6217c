#include "collector/decode/ring_merger.h"

#include <algorithm>

#include "interpose/protocol/shared_memory.h"

namespace tracelens::decode {

void RingMerger::sift_down() {
  for (size_t at = 0, child = 1; child < waiting_.size(); at = child, child = 2 * at + 1) {
    if (child + 1 < waiting_.size() && waiting_[child + 1].time < waiting_[child].time) ++child;
    if (waiting_[at].time <= waiting_[child].time) break;
    std::swap(waiting_[at], waiting_[child]);
  }
}

// A solo lane's event may be far younger than its stamp, and follow from one that another ring published just after its
// head was read. So after the last head that was taken, every other is looked at again. The ring of modules, which has
// no stamps, then holds every module that the others mention. This ends, as nothing is released and rings fill up.
void RingMerger::read_heads(protocol::Ticks horizon) {
  bool has_records = false;
  for (RingStream& stream : streams_) stream.refresh(), has_records |= stream.available() > 0;
  for (size_t at = 0, unchanged = 1; has_records && unchanged < streams_.size(); ++unchanged) {
    const uint64_t before = streams_[at].available();
    if (streams_[at].has_late_records(horizon)) streams_[at].refresh();
    if (streams_[at].available() != before) unchanged = 0;
    if (++at == streams_.size()) at = 0;
  }
}

RingMerger::Progress RingMerger::merge_until(protocol::Ticks horizon) {
  Progress progress;
  waiting_.clear();
  read_heads(horizon);
  static_assert(protocol::kModuleRing == 0);
  for (auto stream = streams_.rbegin(); stream != streams_.rend(); ++stream) {
    progress.is_behind |= stream->available() > stream->capacity() / 4;
    if (!stream->peek()) continue;
    if (&*stream == &streams_.front()) {
      stream->run_until(kEverything);
    } else if (stream->time() <= horizon) {
      waiting_.push_back({stream->time(), &*stream});
    } else if (const Clock& clock = state_.shared.clock;
               clock.to_ns(stream->time()) > clock.to_ns(clock.now()) + 1'000'000'000) {
      throw DamagedRing();
    }
    progress.has_read = true;
  }
  std::ranges::sort(waiting_, {}, &Waiting::time);

  // An event with no stamp of its own is at least as late as the last look that did not find it.
  const Clock& clock = state_.shared.clock;
  state_.timeline.advance(clock.to_ns(last_horizon_), state_.heap);
  if (horizon != kEverything) last_horizon_ = horizon;
  while (!waiting_.empty()) {
    Waiting& first = waiting_.front();
    protocol::Ticks limit = horizon;
    for (size_t child = 1; child < 3 && child < waiting_.size(); ++child) limit = std::min(limit, waiting_[child].time);
    state_.timeline.advance(clock.to_ns(first.time), state_.heap);
    reading_ = first.stream;
    if (first.stream->run_until(limit) && (first.time = first.stream->time()) <= horizon) {
      sift_down();
      continue;
    }
    first = waiting_.back();
    waiting_.pop_back();
    sift_down();
  }
  if (progress.has_read) {
    for (RingStream& stream : streams_) stream.release();
  }
  return progress;
}

}  // namespace tracelens::decode
