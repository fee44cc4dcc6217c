#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "collector/symbols/dotnet/gc_events.h"
#include "collector/symbols/jit/process_info.h"

namespace tracelens::jit::dotnet {

// Subscribes to the garbage collector's events through the runtime's diagnostics socket, as dotnet-trace would.
// That takes no setting and no file, and the user's own sessions run beside it.
class EventSession {
 public:
  // Connects in the background, once the runtime listens.
  EventSession(const ProcessInfo& process, int64_t own_pid);
  EventSession(const EventSession&) = delete;
  EventSession& operator=(const EventSession&) = delete;
  ~EventSession();

  // Covers all that the runtime has sent so far.
  RuntimeUpdate take_news();

 private:
  void run(int64_t own_pid);
  bool connect_when_listening(const std::string& path);
  bool read_available();

  const ProcessInfo& process_;

  std::mutex mutex_;  // Guards all below. The thread alone sets socket_.
  std::condition_variable stop_requested_;
  bool stopping_ = false;
  int socket_ = -1;
  size_t reply_left_;
  GcEvents events_;
  NettraceReader reader_;

  std::thread thread_;
};

}  // namespace tracelens::jit::dotnet
