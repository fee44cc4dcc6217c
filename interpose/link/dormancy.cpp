#include "interpose/link/dormancy.h"

#include "interpose/link/bypass.h"
#include "interpose/link/link.h"
#include "interpose/link/state.h"

namespace tracelens {
namespace {

constinit const DormancyWord kNever = 0;
constinit const DormancyWord kAlways = 1;

}  // namespace

constinit std::atomic<const DormancyWord*> dormancy_word = &kNever;

bool is_waiting() { return dormancy_word != &kAlways && is_dormant(); }

void stay_dormant_while(const DormancyWord& word) {
  inherited.is_plain = false;
  dormancy_word = &word;
  inherited.has_been_dormant = true;
  inherited.skips_unknown_frees = true;
  FreeFilter::open();
}

void stay_dormant() { stay_dormant_while(kAlways); }

void end_dormancy() {
  // A sanitizer's heap is never recorded.
  if (inherited.heap_is_hidden) return stay_dormant();
  if (!end_bypass()) {
    // A block whose free is missed would look leaked.
    stop_tracing(protocol::Abandoned::no_memory);
    return stay_dormant();
  }
  const bool is_sampled = inherited.settings.sample_bytes != 0;
  // First, so that no thread misses the free of a block that another has recorded.
  is_sampled ? FreeFilter::open() : FreeFilter::close();
  std::atomic_thread_fence(std::memory_order_seq_cst);
  inherited.skips_unknown_frees = is_sampled;
  inherited.is_plain = !is_sampled && !inherited.describes_events && !inherited.allocator_is_foreign;
  inherited.has_been_dormant = false;
  dormancy_word = &kNever;
}

}  // namespace tracelens
