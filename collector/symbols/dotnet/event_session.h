#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "collector/symbols/dotnet/diagnostics_socket.h"
#include "collector/symbols/dotnet/gc_events.h"
#include "collector/symbols/dotnet/type_names.h"

namespace tracelens::jit::dotnet {

// Subscribes to the garbage collector's events through the runtime's diagnostics socket, as dotnet-trace would.
// That takes no setting and no file, and the user's own sessions run beside it.
class EventSession {
 public:
  // Connects in the background, once the runtime listens.
  EventSession(const ProcessInfo& process, const LoadedFiles& files, const DiagnosticsSocket& runtime);
  EventSession(const EventSession&) = delete;
  EventSession& operator=(const EventSession&) = delete;
  ~EventSession();

  // The runtime has loaded its first assembly, so it listens by now if it ever will. It waits for this to return.
  void runtime_started();

  // Covers all that the runtime has sent so far.
  RuntimeUpdate take_news();
  // Whether the session lasts, and has yet to get all events up to one from this time or later.
  bool awaits_events_from(uint64_t time_ns);

 private:
  using Clock = std::chrono::steady_clock;

  void run();
  bool subscribe();
  bool connect_when_listening();
  bool read_available();
  bool costs_too_much() const;
  std::optional<std::string> why_no_figures() const;

  const ProcessInfo& process_;
  const Clock::time_point created_ = Clock::now();
  const DiagnosticsSocket& runtime_;
  const bool is_wanted_;

  std::mutex mutex_;  // Guards all below. Once it is set, socket_ stays the same.
  std::condition_variable wake_;
  bool stopping_ = false;
  bool has_runtime_started_ = false;
  bool has_given_up_ = false;                 // On connecting.
  std::optional<Clock::time_point> left_at_;  // When we ended the session, for its cost.
  bool has_given_notice_ = false;
  bool has_ended_ = false;
  Descriptor socket_;
  size_t reply_left_ = DiagnosticsSocket::kReplySize;
  TypeNames type_names_;
  GcEvents events_;
  NettraceReader reader_;

  std::thread thread_;
};

}  // namespace tracelens::jit::dotnet
