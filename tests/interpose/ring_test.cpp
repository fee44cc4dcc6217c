#include "interpose/protocol/ring.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <thread>
#include <vector>

namespace tracelens::protocol {
namespace {

struct SmallRing {
  RingControl control{};
  std::array<Word, 64> words{};
  Ring ring() { return {&control, words.data(), words.size() - 1}; }
};

// A record is its length, then that many words of a running count.
void write_records(Ring ring, unsigned seed, Word words) {
  RingWriter writer(ring);
  std::mt19937 random(seed);
  for (Word count = 0; count < words;) {
    const Word length = std::min<Word>(1 + random() % 40, words - count);
    while (!writer.has_claimed(1 + length) && !writer.claim(1 + length)) std::this_thread::yield();
    writer.put(length);
    for (Word number = 0; number < length; ++number) writer.put(count++);
    writer.publish();
  }
}

TEST(Ring, OneReaderGetsEveryRecordOfSeveralWritersWholeAndInOrder) {
  constexpr Word kWords = 20'000;
  std::array<SmallRing, 4> rings;
  std::vector<RingReader> readers;
  std::vector<std::thread> writers;
  for (SmallRing& ring : rings) {
    readers.emplace_back(ring.ring());
    writers.emplace_back(write_records, ring.ring(), writers.size(), kWords);
  }
  std::array<Word, rings.size()> counts{};
  size_t wrong = 0;
  for (Word total = 0; total < kWords * rings.size(); std::this_thread::yield()) {
    for (size_t number = 0; number < readers.size(); ++number) {
      RingReader& reader = readers[number];
      ASSERT_TRUE(reader.refresh());
      while (reader.available() > 0) {
        const Word length = reader.peek();
        ASSERT_LT(length, reader.available());
        for (Word at = 1; at <= length; ++at) wrong += reader.peek(at) != counts[number]++ ? 1 : 0;
        reader.advance(1 + length);
        total += length;
      }
      reader.release();
    }
  }
  for (std::thread& writer : writers) writer.join();
  EXPECT_EQ(wrong, 0U);
}

TEST(Ring, ARecordThatWasNeverPublishedDoesNotExist) {
  SmallRing memory;
  RingWriter writer(memory.ring());
  RingReader reader(memory.ring());
  ASSERT_TRUE(writer.claim(3));
  writer.put(7), writer.publish();
  writer.put(8), writer.rewind();
  writer.put(9), writer.publish();
  ASSERT_TRUE(reader.refresh());
  EXPECT_EQ(reader.available(), 2U);
  EXPECT_EQ(reader.peek(1), 9U);
}

TEST(Ring, NeitherSideBelievesAnImpossiblePosition) {
  SmallRing memory;
  memory.control.head = memory.words.size() + 1;
  EXPECT_FALSE(RingReader(memory.ring()).refresh());
  memory.control.tail = 5;
  EXPECT_FALSE(RingWriter(memory.ring()).claim(1));
}

TEST(Ring, PositionsRunPast32Bits) {
  SmallRing memory;
  RingWriter writer(memory.ring());
  RingReader reader(memory.ring());
  constexpr uint64_t kFar = (uint64_t{1} << 32) - 1;
  writer.skip(kFar), writer.publish();
  reader.advance(kFar), reader.release();
  ASSERT_TRUE(writer.claim(2));
  writer.put(1), writer.put(2), writer.publish();
  ASSERT_TRUE(reader.refresh());
  EXPECT_EQ(reader.available(), 2U);
  EXPECT_EQ(reader.peek(1), 2U);
}

}  // namespace
}  // namespace tracelens::protocol
