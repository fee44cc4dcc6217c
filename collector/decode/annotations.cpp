#include "collector/decode/annotations.h"

#include <fmt/format.h>

#include "collector/decode/process_state.h"

namespace tracelens::decode {
namespace {

using protocol::PoolAction;
using Misuse = track::Pools::Misuse;

protocol::Function function_for(PoolAction action) {
  if (action == PoolAction::free) return protocol::Function::tracelens_pool_free;
  return action == PoolAction::release ? protocol::Function::tracelens_pool_release
                                       : protocol::Function::tracelens_pool_allocate;
}

std::string explain(Misuse misuse, const PoolEvent& event) {
  switch (misuse) {
    case Misuse::null_pool:
      return "a null pool. Such calls are ignored";
    case Misuse::null_block:
      return "a null block. Such calls are ignored";
    case Misuse::impossible_block:
      return fmt::format(
          "a block that does not fit its chunk or the address space: {} bytes at {:#x}. Such calls are ignored",
          event.size, event.block);
    case Misuse::overlap:
      return fmt::format("a block that overlaps a live one: {} bytes at {:#x}. The earlier block counts as freed",
                         event.size, event.block);
    case Misuse::wrong_pool:
      return fmt::format(
          "the wrong pool: the block at {:#x} is not from {:#x}. It stays live, and the bad frees show the "
          "stacks",
          event.block, event.pool);
    default:
      return fmt::format("a block that is not live, at {:#x}. The bad frees show the stacks", event.block);
  }
}

Misuse run(const PoolEvent& event, ProcessState& state) {
  track::Pools& pools = state.heap.use_pools();
  if (event.action == PoolAction::free) return pools.free(event.pool, event.block);
  if (event.action == PoolAction::release) return pools.release(event.pool);
  uint32_t site = track::HeapTracker::kUnrecorded;
  if (event.action == PoolAction::allocate) {
    site = state.heap.site_for({function_for(event.action), event.stack, event.thread}, state.shared.tree);
  }
  if (event.is_ignored) site |= track::HeapTracker::kRootBit;
  return pools.allocate(event.pool, event.block, {event.size, site}, state.advice.slack_is_used);
}

}  // namespace

void Annotations::apply(const PoolEvent& event, ProcessState& state) {
  const Misuse misuse = run(event, state);
  const bool is_bad_free = misuse == Misuse::wrong_pool || misuse == Misuse::unknown_block;
  // A block that was not sampled, or is a parent's, is unknown too. So is one that holds a known block of another pool.
  const bool knows_every_block =
      state.shared.settings.sample_bytes == 0 && !state.inherits_blocks && !state.has_older_blocks;
  if (misuse == Misuse::none || (is_bad_free && !knows_every_block)) return;
  const protocol::Function function = function_for(event.action);
  if (is_bad_free) state.add_bad_free({function, state.shared.stacks.pin(event.stack), event.thread}, event.block);
  const uint32_t bit = 1U << (static_cast<unsigned>(event.action) % 3 * 8 + static_cast<unsigned>(misuse));
  if ((std::exchange(misuses_told_, misuses_told_ | bit) & bit) != 0) return;
  state.listener.add_notice({profile::notice::kPoolMisuse,
                             fmt::format("{} was given {}", protocol::display_name(function), explain(misuse, event))});
}

// The first marks tell of the program's start, and the latest of what it is doing now.
void Annotations::add_mark(uint64_t time_ns, std::string_view label, ProcessState& state) {
  constexpr size_t kFirstMarks = 256;
  if (marks_.size() == kMaxMarks) {
    marks_.erase(marks_.begin() + kFirstMarks);
    if (!std::exchange(has_dropped_marks_, true)) {
      state.listener.warn(
          fmt::format("only the first {} marks and the latest {} are kept", kFirstMarks, kMaxMarks - kFirstMarks));
    }
  }
  if (!marks_.empty()) time_ns = std::max(time_ns, marks_.back().time_ns);
  marks_.push_back({time_ns, std::string(label.substr(0, protocol::kMaxLabelBytes)), state.heap.live_bytes()});
}

void Annotations::add_snapshot(uint64_t time_ns) {
  constexpr size_t kMaxSnapshots = 1024;
  if (snapshots_ns_.size() == kMaxSnapshots) snapshots_ns_.pop_front();
  snapshots_ns_.push_back(time_ns);
}

void Annotations::describe(profile::Process& process) const {
  process.marks.assign(marks_.begin(), marks_.end());
  process.snapshots_ns.assign(snapshots_ns_.begin(), snapshots_ns_.end());
}

}  // namespace tracelens::decode
