#include "interpose/record/sampler.h"

#include <algorithm>

#include "interpose/link/dormancy.h"

namespace tracelens {
namespace {

std::atomic<uint64_t> threads_seeded;

// SplitMix64.
uint64_t next_random(uint64_t& state) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// -ln(bits / 2^64) to six digits, without libm.
double negative_log(uint64_t bits) {
  const int halvings = __builtin_clzll(bits | 1);
  const double fraction = static_cast<double>((bits | 1) << halvings) * 0x1p-64;
  const double ratio = (1 - fraction) / (1 + fraction);
  double series = 0;
  for (int power = 11; power > 0; power -= 2) series = series * ratio * ratio + 1.0 / power;
  return halvings * 0.6931471805599453 + 2 * ratio * series;
}

void draw_gap(ThreadState& thread) {
  const double mean = static_cast<double>(inherited.settings.sample_bytes);
  const double gap = std::min<double>(negative_log(next_random(thread.random)) * mean, kLongestGap - 1);
  thread.bytes_until_sample = inherited.sample_floor + static_cast<uint64_t>(gap);
}

}  // namespace

bool draw_sample(size_t size) {
  if (inherited.has_been_dormant) {
    // A muted thread may hold the lock that waking needs.
    if (is_dormant() || this_thread().muted != 0) return false;
    end_dormancy();
  }
  if (inherited.settings.sample_bytes == 0) return true;
  ThreadState& thread = this_thread();
  if (thread.random == 0 || thread.bytes_until_sample < inherited.sample_floor) {
    uint64_t seed = inherited.settings.seed ^ uint64_t { inherited.entry } << 32 ^ threads_seeded++;
    thread.random = next_random(seed);
    draw_gap(thread);
    if (skip_allocation(size)) return false;
  }
  draw_gap(thread);
  return true;
}

}  // namespace tracelens
