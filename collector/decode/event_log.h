// --events: every event of the process tree, in order of time, as JSON Lines.
#pragma once

#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/json_writer.h"
#include "collector/track/call_tracker.h"

namespace tracelens::decode {

class EventLog {
 public:
  // Throws UserError. An existing file stays as it is until there is something to write.
  explicit EventLog(std::string path);
  EventLog(const EventLog&) = delete;

  void add(int64_t pid, int64_t tid, const track::CallEvent& call);
  // Writes what was added, merged across processes.
  void flush();
  // For when the last traced process has ended. Only then does a stream that they share get the events.
  void finish();
  // Why the file lacks events, or "".
  const std::string& failure() const { return failure_; }

 private:
  struct Event {
    int64_t pid;
    int64_t tid;
    track::CallEvent call;
    std::string texts;
  };

  void try_to_write(const std::function<void()>& write);
  void write_bytes(std::string_view bytes);
  void write_argument(protocol::Notation notation, protocol::Word value, std::string_view& texts);
  void write_event(const Event& event);

  std::string path_;
  Descriptor file_;
  Descriptor spool_;  // Holds the events for a shared stream.
  JsonWriter json_;
  std::vector<Event> events_;
  uint64_t last_ns_ = 0;
  bool is_to_be_emptied_ = false;
  std::string failure_;
};

}  // namespace tracelens::decode
