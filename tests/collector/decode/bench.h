// A ProcessState fed from rings in ordinary memory, with no process behind them.
#pragma once

#include <deque>

#include "collector/decode/ring_merger.h"

namespace tracelens::decode {

struct Bench : Listener {
  static constexpr size_t kRingWords = 8192;

  struct Memory {
    protocol::RingControl control{};
    std::vector<protocol::Word> words = std::vector<protocol::Word>(kRingWords);
    protocol::RingWriter writer{{&control, words.data(), kRingWords - 1}};
  };

  // Ring 0 is for modules, and each of the others belongs to a thread.
  explicit Bench(size_t threads) {
    shared.clock.calibrate();
    for (protocol::Word ring = 0; ring <= threads; ++ring) {
      merger.add_ring(rings.emplace_back().writer.ring());
      if (ring > 0)
        write(ring, {protocol::MessageHeader{protocol::MessageType::thread_started, 2}.pack(), 100 + ring, 0});
    }
  }

  void write(size_t ring, const std::vector<protocol::Word>& record) {
    for (const protocol::Word word : record) rings[ring].writer.put(word);
    rings[ring].writer.publish();
  }

  profile::Process describe() {
    profile::Process process;
    state.describe(process);
    return process;
  }

  symbols::ModuleId module_loaded(symbols::ModuleFile file, uint64_t /*address*/) override {
    const std::string path = file.path;
    return shared.locations.add_module(path, std::move(file));
  }
  void launched(int64_t, uint64_t, std::string, std::vector<std::string>) override {}
  void assembly_mapped(const jit::FileMapping&) override {}
  void launch_failed(int64_t) override {}
  void child_ended(int64_t, int, uint64_t) override {}
  void warn(std::string) override {}
  void add_notice(const profile::Notice&) override {}

  SharedState shared{{}, true};
  ProcessState state{shared, *this, 100, 0, nullptr};
  RingMerger merger{state};
  std::deque<Memory> rings;
};

}  // namespace tracelens::decode
