// How many events one thread of the collector takes in a second, from rings with no program behind them. Only the
// draining is timed. Build the target rings_benchmark, and run it on an idle machine.
#include <fmt/format.h>

#include <chrono>
#include <random>

#include "tests/collector/decode/bench.h"

namespace tracelens::decode {
namespace {

using protocol::Kind;
using protocol::Word;

struct Case {
  const char* name;
  size_t threads;
  size_t live_blocks;
  unsigned new_frames;  // Each of four addresses. With none, a stack is recalled.
};

constexpr Case kCases[] = {{"One thread, known stacks", 1, 4096, 0},
                           {"Eight threads, known stacks", 8, 4096, 0},
                           {"One thread, a million live blocks freed at random", 1, 1 << 20, 0},
                           {"One thread, a million stacks", 1, 4096, 10}};
constexpr uint32_t kKnownStacks = 256;

class Writer {
 public:
  explicit Writer(const Case& shape) : shape_(shape), bench_(shape.threads), is_live_(shape.live_blocks) {
    for (size_t ring = 1; ring <= shape.threads; ++ring) {
      for (uint32_t slot = 0; slot < kKnownStacks; ++slot) {
        bench_.write(ring, {protocol::MessageHeader{protocol::MessageType::deep_stack, 1, 8}.pack(), 0, 0x1000 + slot,
                            protocol::remember_word(slot)});
      }
    }
    drain();
  }

  // Returns the number of events.
  size_t fill() {
    size_t events = 0;
    for (size_t turn = 0; turn < Bench::kRingWords / (6 + shape_.new_frames) / 2 * shape_.threads; ++turn) {
      const size_t ring = 1 + random_() % shape_.threads;
      const size_t block = random_() % shape_.live_blocks;
      const Word address = 0x10000000 + 64 * block;
      if (is_live_[block]) {
        write(ring, {protocol::block_word(Kind::free, protocol::Function::free, address)});
        ++events;
      }
      write(ring, allocation(address));
      is_live_[block] = true;
      ++events;
    }
    return events;
  }

  void drain() { bench_.merger.merge_until(RingMerger::kEverything); }

 private:
  std::vector<Word> allocation(Word address) {
    using protocol::StackDelta;
    const StackDelta delta = shape_.new_frames != 0
                                 ? StackDelta{0, shape_.new_frames}
                                 : StackDelta{StackDelta::kRecalled, static_cast<uint32_t>(random_() % kKnownStacks)};
    std::vector<Word> record{protocol::block_word(Kind::allocation, protocol::Function::malloc, address),
                             Word{48} << StackDelta::kBits | delta.pack()};
    while (record.size() < 2 + shape_.new_frames) record.push_back(0x2000 + random_() % 4);
    return record;
  }

  // As in the library, a thread that is alone stamps few of its events.
  void write(size_t ring, const std::vector<Word>& record) {
    if (++events_ % 128 == 0 || shape_.threads > 1)
      bench_.write(ring, {protocol::stamp_word(protocol::Ticks{events_ * 20})});
    bench_.write(ring, record);
  }

  const Case& shape_;
  Bench bench_;
  std::vector<bool> is_live_;
  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run gets the same events.
  uint64_t events_ = 0;
};

}  // namespace
}  // namespace tracelens::decode

int main() {
  using Clock = std::chrono::steady_clock;
  for (const auto& shape : tracelens::decode::kCases) {
    tracelens::decode::Writer writer(shape);
    std::chrono::duration<double> taken{};
    size_t events = 0;
    while (events < 10'000'000) {
      events += writer.fill();
      const Clock::time_point start = Clock::now();
      writer.drain();
      taken += Clock::now() - start;
    }
    fmt::print("{:52} {:5.1f} million events a second\n", shape.name,
               static_cast<double>(events) / taken.count() / 1e6);
  }
}
