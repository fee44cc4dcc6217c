#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "collector/symbols/jit/byte_reader.h"

namespace tracelens::jit::dotnet {

// Valid only during the call that gets it.
struct Event {
  std::string_view provider;
  uint32_t id = 0;
  uint64_t time = 0;
  bool is_sorted = false;   // Events come a thread at a time. None that follows this one is older.
  bool ends_batch = false;  // The runtime has now sent all that it had, so no later event is older than any so far.
  std::string_view payload;
  std::string_view stack;  // Return addresses of 8 bytes each, innermost first.
};

// Text in an event: UTF-16 that ends in a zero. Returns it as UTF-8.
std::string read_event_text(ByteReader& reader);

// Decodes the runtime's event stream (the Nettrace format, versions 4 and 5) as it arrives.
class NettraceReader {
 public:
  explicit NettraceReader(std::function<void(const Event&)> on_event) : on_event_(std::move(on_event)) {}

  // Takes the next bytes, cut anywhere. False once the stream has ended or proved damaged.
  bool feed(std::string_view bytes);

  // Whether the runtime has dropped events, for want of room.
  bool has_gap() const { return has_gap_; }

  // Of the threads that have sent an event. It lags by about a hundred.
  uint64_t ended_threads() const { return ended_threads_; }

 private:
  enum class Step : uint8_t { done, needs_more, over };

  struct Kind {
    std::string provider;
    uint32_t id = 0;
  };

  Step read_preamble(ByteReader& reader);
  Step read_object(ByteReader& reader);
  bool read_events(std::string_view block, bool are_descriptions);
  bool read_stacks(std::string_view block);
  bool read_sequence_point(std::string_view block);

  std::function<void(const Event&)> on_event_;
  std::string pending_;
  uint64_t consumed_ = 0;
  bool over_ = false;
  bool has_gap_ = false;
  uint64_t threads_ = 0;
  uint64_t ended_threads_ = 0;
  std::unordered_map<uint64_t, uint32_t> last_numbers_;  // By thread.
  std::unordered_map<uint32_t, Kind> kinds_;
  std::unordered_map<uint32_t, std::string> stacks_;
};

}  // namespace tracelens::jit::dotnet
