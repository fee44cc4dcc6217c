// The thread that admits processes and sees them end. It does nothing slow, so that a new process never waits for the
// main thread, and it keeps the heartbeat by which processes know that the collector lives.
#pragma once

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <variant>
#include <vector>

#include "collector/decode/clock.h"
#include "collector/platform/platform.h"
#include "collector/platform/thread.h"
#include "collector/server/reply.h"
#include "interpose/protocol/control.h"
#include "interpose/protocol/shared_memory.h"

namespace tracelens::server {

using Handle = std::shared_ptr<platform::ProcessHandle>;

// A process's header and rings.
struct ProcessMemory {
  explicit ProcessMemory(const std::string& session_name);
  protocol::ProcessHeader& header() const { return *static_cast<protocol::ProcessHeader*>(first_page.start()); }

  size_t page;
  platform::SharedFile file;
  platform::Mapping first_page;
  uint32_t max_rings = protocol::kMaxRings;
};

struct Arrival {
  uint32_t entry = 0;
  Handle handle;
  int64_t pid = 0;
  int64_t own_pid = 0;  // In its own namespace.
  int64_t parent_pid = 0;
  bool by_exec = false;
  bool has_older_blocks = false;
  std::optional<uint32_t> forked_from;
  uint64_t time_ns = 0;
  std::vector<std::string> command;
  platform::ProcessView view;
  std::unique_ptr<ProcessMemory> memory;
};

struct Departure {
  Handle handle;
};

// A process that asked to join, and could not.
struct Refusal {
  int64_t pid;
  std::string reason;
};

// From `run` or another command.
struct Request {
  protocol::ControlRequest message;
  std::shared_ptr<Descriptor> socket;
  bool is_from_starter = false;
  std::string detail;  // What followed the message.

  void reply(const Reply& reply) const { send_reply(socket->get(), reply); }
};

using AcceptorEvent = std::variant<Arrival, Departure, Refusal, Request>;

class Acceptor {
 public:
  // `starter_pid` is the first process if the library in it has started the collector, and 0 under `run`.
  Acceptor(const protocol::Settings& settings, const decode::Clock& clock, int64_t starter_pid);
  ~Acceptor();
  // `starter` leads to the process that started the collector. Its closing is a request with no verb. Throws UserError.
  void start(Descriptor starter);

  const std::string& name() const { return name_; }
  std::string session_value() const;
  protocol::SessionPage& page() const { return *static_cast<protocol::SessionPage*>(page_.start()); }
  void admit_paused(bool paused) { paused_ = paused; }
  // Also admits processes from this process's network namespace. Before start(). Throws UserError.
  void listen_beside(int64_t pid);
  // Those that join from now on are told at once that the session is over. Any earlier one is among the events.
  void dismiss_newcomers();
  bool dismisses_newcomers() const { return dismisses_; }
  bool admits_paused() const { return paused_; }

  std::vector<AcceptorEvent> take_events();
  // Whether some process has connected and is not yet among the events.
  bool is_admitting() const { return connecting_ > 0; }

 private:
  struct Connection {
    platform::Peer peer;
    uint64_t since_ns = 0;
    bool is_starter = false;
    std::string bytes;
    platform::ProcessView view;
  };

  void serve();
  bool receive(Connection& connection);
  bool knows_token(const protocol::Hello& hello) const;
  void greet(Connection& connection, const protocol::Hello& hello, std::string_view text);
  void admit(Connection& connection, const protocol::Hello& hello, std::string_view command);
  void post(AcceptorEvent event);

  const protocol::Settings settings_;
  const decode::Clock& clock_;
  std::string name_;
  std::string token_;
  Descriptor listener_;
  Descriptor other_listener_;
  platform::SharedFile page_file_;
  platform::Mapping page_;
  Descriptor stop_read_, stop_write_;
  const int64_t starter_pid_;
  std::atomic<bool> paused_ = false;
  std::atomic<size_t> connecting_ = 0;

  std::list<Connection> connections_;
  std::map<int64_t, Handle> living_;
  uint32_t next_entry_ = 0;

  std::mutex mutex_;
  std::vector<AcceptorEvent> events_;
  bool dismisses_ = false;
  std::optional<platform::Thread> thread_;
};

}  // namespace tracelens::server
