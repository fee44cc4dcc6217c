#include "collector/symbols/dotnet/nettrace.h"

#include <algorithm>
#include <codecvt>
#include <locale>
#include <utility>

namespace tracelens::jit::dotnet {
namespace {

constexpr std::string_view kPreamble{"Nettrace\x14\0\0\0!FastSerialization.1", 32};
constexpr uint8_t kBeginObject = 5;
constexpr uint8_t kEndObject = 6;
constexpr uint32_t kLongestTypeName = 64;
constexpr uint32_t kTraceObjectSize = 48;
constexpr uint32_t kLargestBlock = 16 << 20;  // The runtime writes about 100 KiB.
// The runtime sends a block when the next event would take it past 100 KiB, and otherwise when it has no more events.
constexpr size_t kNearlyFullBlock = 96 << 10;
constexpr uint16_t kCompressedHeaders = 1;

// Which fields an event's header has. The others keep the previous event's values.
constexpr uint8_t kHasKind = 0x01;
constexpr uint8_t kHasSequence = 0x02;
constexpr uint8_t kHasThread = 0x04;
constexpr uint8_t kHasStack = 0x08;
constexpr uint8_t kHasActivity = 0x10;
constexpr uint8_t kHasRelatedActivity = 0x20;
constexpr uint8_t kIsSorted = 0x40;
constexpr uint8_t kHasSize = 0x80;
constexpr size_t kActivitySize = 16;

uint64_t read_varint(ByteReader& reader) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    uint8_t byte = reader.u8();
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  reader.fail();
  return 0;
}

struct EventHeader {
  uint32_t kind = 0;
  uint32_t stack = 0;
  uint32_t size = 0;
  uint32_t number = 0;  // Each thread counts its events from 1, the dropped ones too.
  uint64_t thread = 0;
  uint64_t time = 0;
  bool is_sorted = false;

  void update(ByteReader& reader) {
    uint8_t fields = reader.u8();
    if ((fields & kHasKind) != 0) kind = read_varint(reader);
    if ((fields & kHasSequence) != 0) {
      number += read_varint(reader);
      thread = read_varint(reader);
      read_varint(reader);  // The processor.
    }
    ++number;
    if ((fields & kHasThread) != 0) read_varint(reader);
    if ((fields & kHasStack) != 0) stack = read_varint(reader);
    time += read_varint(reader);
    is_sorted = (fields & kIsSorted) != 0;
    if ((fields & kHasActivity) != 0) reader.skip(kActivitySize);
    if ((fields & kHasRelatedActivity) != 0) reader.skip(kActivitySize);
    if ((fields & kHasSize) != 0) size = read_varint(reader);
  }
};

}  // namespace

std::string read_event_text(ByteReader& reader) {
  std::u16string units;
  while (char16_t unit = reader.u16()) units += unit;
  return std::wstring_convert<std::codecvt_utf8_utf16<char16_t>, char16_t>("[invalid name]").to_bytes(units);
}

bool NettraceReader::feed(std::string_view bytes) {
  if (over_) return false;
  pending_ += bytes;
  size_t used = 0;
  for (Step step = Step::done; step == Step::done;) {
    ByteReader reader(std::string_view(pending_).substr(used));
    step = consumed_ == 0 ? read_preamble(reader) : read_object(reader);
    over_ = step == Step::over;
    if (step != Step::done) break;
    used += reader.position();
    consumed_ += reader.position();
  }
  pending_.erase(0, used);
  return !over_;
}

NettraceReader::Step NettraceReader::read_preamble(ByteReader& reader) {
  if (reader.take(kPreamble.size()) == kPreamble) return Step::done;
  return reader.ok() ? Step::over : Step::needs_more;
}

NettraceReader::Step NettraceReader::read_object(ByteReader& reader) {
  if (reader.u8() != kBeginObject) return reader.ok() ? Step::over : Step::needs_more;
  reader.skip(10);  // Two tags and two versions.
  uint32_t name_size = reader.u32();
  if (name_size > kLongestTypeName) return Step::over;
  std::string_view type = reader.take(name_size);
  reader.skip(1);
  uint32_t size = kTraceObjectSize;
  if (type != "Trace") {
    size = reader.u32();
    reader.skip((4 - (consumed_ + reader.position()) % 4) % 4);
  }
  if (size > kLargestBlock) return Step::over;
  std::string_view block = reader.take(size);
  bool sound = reader.u8() == kEndObject;
  if (!reader.ok()) return Step::needs_more;

  if (type == "MetadataBlock" || type == "EventBlock") sound = sound && read_events(block, type == "MetadataBlock");
  if (type == "StackBlock") sound = sound && read_stacks(block);
  if (type == "SPBlock") sound = sound && read_sequence_point(block);
  return sound ? Step::done : Step::over;
}

bool NettraceReader::read_events(std::string_view block, bool are_descriptions) {
  ByteReader front(block);
  ByteReader reader(block, front.u16());
  if ((front.u16() & kCompressedHeaders) == 0) return false;
  for (EventHeader header; reader.remaining() > 0;) {
    header.update(reader);
    std::string_view payload = reader.take(header.size);
    if (!reader.ok()) break;
    if (are_descriptions) {
      ByteReader description(payload);
      Kind& kind = kinds_[description.u32()];
      kind.provider = read_event_text(description);
      kind.id = description.u32();
    } else if (auto kind = kinds_.find(header.kind); kind != kinds_.end()) {
      has_gap_ |= header.number > std::exchange(last_numbers_[header.thread], header.number) + 1;
      if (header.number == 1) ++threads_;
      auto stack = stacks_.find(header.stack);
      const bool ends_batch = reader.remaining() == 0 && block.size() < kNearlyFullBlock;
      on_event_({kind->second.provider, kind->second.id, header.time, header.is_sorted, ends_batch, payload,
                 stack != stacks_.end() ? std::string_view(stack->second) : std::string_view()});
    }
  }
  return reader.ok();
}

bool NettraceReader::read_stacks(std::string_view block) {
  ByteReader reader(block);
  uint32_t id = reader.u32();
  for (uint32_t left = reader.u32(); left > 0 && reader.ok(); --left) stacks_[id++] = reader.take(reader.u32());
  return reader.ok();
}

// It has each live thread's count so far, which shows a gap at the end of a thread's events.
bool NettraceReader::read_sequence_point(std::string_view block) {
  stacks_.clear();  // No later event refers to an earlier stack.
  ByteReader reader(block, sizeof(uint64_t));
  const uint32_t live_threads = reader.u32();
  ended_threads_ = threads_ - std::min<uint64_t>(threads_, live_threads);
  for (uint32_t left = live_threads; left > 0 && reader.ok(); --left) {
    const uint32_t last = last_numbers_[reader.u64()];
    has_gap_ |= reader.u32() > last;
  }
  return reader.ok();
}

}  // namespace tracelens::jit::dotnet
