#include "collector/inspect/dotnet_session_blocks.h"

#include <array>

#include "collector/symbols/dotnet/gc_events.h"
#include "interpose/protocol/jit_folder.h"

namespace tracelens::inspect {
namespace {

// EventPipeThread has a slot for each of 64 sessions, and then these.
constexpr uint64_t kLockField = 65;
constexpr uint64_t kWritingField = 67;  // The high half is the session that it is writing to, or all ones.
constexpr uint64_t kHasEndedField = 68;
constexpr uint64_t kEventThreadBytes = 552;

constexpr uint64_t kBufferListBytes = 40;
constexpr uint64_t kProviderListBytes = 40;
constexpr uint64_t kProviderBytes = 32;

}  // namespace

void SessionBlocks::recognise(Span block, std::vector<Span>& found) {
  const auto add = [&](uint64_t start) { found.push_back({start, start + 1}); };
  if (block.bytes() == kEventThreadBytes && is_ended_thread(block.start)) {
    add(block.start);
    add(word(block.start, kLockField));
  } else if (block.bytes() == kProviderListBytes && is_provider_list(block.start)) {
    add(block.start);
    if (const uint64_t element = word(block.start, 0); is_our_provider(element)) add(element);
  } else if ((block.bytes() == kBufferListBytes && is_empty_buffer_list(block.start)) || is_folder_name(block)) {
    add(block.start);
  }
}

bool SessionBlocks::is_ended_thread(uint64_t start) {
  if (word(start, kWritingField) >> 32 != UINT32_MAX || static_cast<uint32_t>(word(start, kHasEndedField)) != 1) {
    return false;
  }
  for (uint64_t session = 1; session < kLockField; ++session) {
    if (word(start, session) != 0) return false;
  }
  return word(start, kLockField) != 0;
}

// The runtime forgets to free the list of an ended thread that sent an event, and the list keeps the thread's record.
// Its fields are the thread, the session's manager, the first buffer and the last.
bool SessionBlocks::is_empty_buffer_list(uint64_t start) {
  return word(start, 2) == 0 && word(start, 3) == 0 && word(start, 1) != 0 && word(start, 0) != 0 &&
         is_ended_thread(word(start, 0));
}

// .NET 8 and 9 lose the vector that they parsed our request into. It has one element, and room for one.
bool SessionBlocks::is_provider_list(uint64_t start) {
  return word(start, 0) != 0 && word(start, 1) == 1 && word(start, 2) == (uint64_t{1} << 32 | kProviderBytes) &&
         word(start, 3) == 0 && word(start, 4) == 0;
}

// That element, which .NET 8 loses too: a name, a filter, keywords and a level.
bool SessionBlocks::is_our_provider(uint64_t start) {
  using jit::dotnet::GcEvents;
  const std::pair asked(word(start, 2), static_cast<uint32_t>(word(start, 3)));
  return word(start, 0) != 0 && word(start, 1) == 0 &&
         (asked == std::pair(GcEvents::kGcKeyword, GcEvents::kVerboseLevel) ||
          asked == std::pair(GcEvents::kHeapCollectKeyword, GcEvents::kInformationLevel));
}

// The runtime copies the name of the perf map's folder, and drops the copy.
bool SessionBlocks::is_folder_name(Span block) {
  std::array<uint64_t, 8> text{};
  if (block.bytes() > sizeof text) return false;
  for (uint64_t index = 0; index * sizeof index < block.bytes(); ++index) text.at(index) = word(block.start, index);
  return protocol::is_jit_folder({reinterpret_cast<const char*>(text.data()), block.bytes()});
}

}  // namespace tracelens::inspect
