// The work is done by a helper process in a session of its own. A stop makes some system calls fail unless the tracer
// mends them, so whatever kills or suspends the command must not reach the tracer in the microseconds between.
#include "cli/inject/inject.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <thread>

#include "cli/inject/borrow.h"
#include "cli/inject/library_file.h"
#include "collector/platform/namespaces.h"
#include "interpose/protocol/attach.h"
#include "interpose/protocol/handshake.h"
#include "interpose/protocol/socket.h"

namespace tracelens::inject {
namespace {

using namespace std::chrono_literals;
using protocol::AttachOrder;
using protocol::AttachOutcome;

template <size_t kRoom>
void copy_text(std::string_view text, char (&field)[kRoom]) {
  field[text.copy(field, kRoom - 1)] = '\0';
}

bool becomes_readable(const Descriptor& socket, std::chrono::milliseconds patience) {
  pollfd wanted{socket.get(), POLLIN, 0};
  return retry([&] { return poll(&wanted, 1, static_cast<int>(patience.count())); }) > 0;
}

std::optional<uint64_t> receive_word(const Descriptor& socket) {
  uint64_t word = 0;
  const bool has_come =
      becomes_readable(socket, 30s) && recv(socket.get(), &word, sizeof word, MSG_WAITALL) == sizeof word;
  return has_come ? std::optional(word) : std::nullopt;
}

// One order, carried out by one borrowed thread.
class Errand {
 public:
  // With no `order.load_path`, a library that is not loaded yet goes through a memory file.
  Errand(const Target& target, const LibraryFile* library, const AttachOrder& order)
      : target_(target), library_(library), order_(order), listener_(platform::socket_beside(target.pid)) {
    platform::fill_randomly(&order_.secret, sizeof order_.secret);
    order_.loader_lock = target.loader_lock;
    copy_text(protocol::kVersion, order_.version);
    frame_.secret = order_.secret;
    frame_.order_bytes = sizeof order_ + 1;
    listen_for_stub();
    find_functions();
  }

  // Nothing if the target has become another program.
  std::optional<AttachOutcome> run(Sandbox& sandbox, Deadline deadline) {
    if (!borrow_thread(target_, sandbox, frame_, deadline)) return std::nullopt;
    const Descriptor stub = accept_stub();
    const std::optional<uint64_t> memory_file = stub ? receive_word(stub) : std::nullopt;
    if (memory_file && frame_.wants_memory_file != 0) {
      copy_text(library_->fill(static_cast<int>(*memory_file)), order_.load_path);
      if (order_.load_path[0] == '\0') return AttachOutcome::not_loaded;
    }
    const std::string message = std::string(reinterpret_cast<const char*>(&order_), sizeof order_) + sandbox.describe();
    const bool is_sent = memory_file && send(stub.get(), message.c_str(), message.size() + 1, MSG_NOSIGNAL) > 0;
    if (const std::optional<uint64_t> answer = is_sent ? receive_word(stub) : std::nullopt) {
      const AttachOutcome outcome = interpret(*answer);
      becomes_readable(stub, 1s);  // Until it hangs up, the target has a descriptor of ours.
      return outcome;
    }
    if (!target_.is_same_image()) return std::nullopt;
    throw refusal(
        target_.pid,
        "it did not answer. It may be out of descriptors or address space, or a security module may forbid it "
        "a socket");
  }

  // Why dlopen failed.
  const std::string& complaint() const { return complaint_; }

 private:
  void listen_for_stub() {
    uint64_t random = 0;
    platform::fill_randomly(&random, sizeof random);
    sockaddr_un address{.sun_family = AF_UNIX};
    fmt::format("tracelens:{:016x}", random).copy(address.sun_path + 1, sizeof frame_.socket_address);
    std::memcpy(frame_.socket_address, &address, sizeof frame_.socket_address);
    if (bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof frame_.socket_address) != 0 ||
        listen(listener_.get(), SOMAXCONN) != 0) {
      platform::fail("create a socket");
    }
  }

  void find_functions() {
    frame_.errno_location = target_.libc_function("__errno_location");
    frame_.loader_lock = target_.loader_lock;
    // An old glibc has the first only with libpthread, and so only where there can be another thread.
    frame_.lock = target_.loader_lock != 0 ? target_.libc_function("pthread_mutex_timedlock") : 0;
    frame_.unlock = target_.libc_function("pthread_mutex_unlock");
    frame_.entry = target_.library_entry;
    if (frame_.entry != 0) return;
    frame_.entry = library_->entry_offset();
    frame_.dlopen = target_.libc_function("dlopen");
    frame_.dlerror = target_.libc_function("dlerror");
    if (frame_.dlopen == 0) frame_.dlopen = target_.libc_function("__libc_dlopen_mode");
    if (frame_.dlopen == 0 || frame_.errno_location == 0) {
      throw refusal(target_.pid, "its libc is neither glibc nor musl. Trace a build for one of those");
    }
    frame_.wants_memory_file = order_.load_path[0] == '\0' ? 1 : 0;
    copy_text(LibraryFile::kMemoryFileName, frame_.memory_file_name);
  }

  Descriptor accept_stub() const {
    constexpr int kMostWaits = 50;
    for (int waits = 0; waits < kMostWaits && target_.is_same_image(); ++waits) {
      if (!becomes_readable(listener_, 100ms)) continue;
      std::optional<platform::Peer> peer = platform::accept_peer(listener_);
      if (peer && peer->pid == target_.pid) return std::move(peer->socket);
    }
    return {};
  }

  AttachOutcome interpret(uint64_t answer) {
    if (answer <= static_cast<uint64_t>(AttachOutcome::cannot_join)) return static_cast<AttachOutcome>(answer);
    complaint_ = target_.memory.text_at(answer);
    return AttachOutcome::not_loaded;
  }

  const Target& target_;
  const LibraryFile* library_;
  AttachOrder order_;
  StubFrame frame_{};
  Descriptor listener_;
  std::string complaint_;
};

// To a process in another pid namespace, the collector has the pid 0.
std::string session_as_seen_by(const Target& target, const std::string& session) {
  return platform::shares_namespace(target.pid, "pid") ? session : "0" + session.substr(session.find(':'));
}

// Runs `work` in the helper, and returns the text of the UserError that it threw, if any. Then the helper runs
// `afterwards`. `helper` is its pid, for the caller to wait for.
std::string run_in_helper(pid_t& helper, const std::function<void()>& work, const std::function<void()>& afterwards) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0 || (helper = fork()) < 0) platform::fail("start a helper process");
  if (helper == 0) {
    setsid();
    for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, signal == SIGCHLD ? SIG_DFL : SIG_IGN);
    // The collector must see the end of the command's socket, and whoever reads its output the end of that.
    platform::close_standard_outputs(true);
    dup2(ends[1], STDIN_FILENO);
    platform::close_from(STDERR_FILENO + 1);
    std::string answer = "\n";
    try {
      work();
    } catch (const std::exception& error) {
      answer.insert(0, error.what());
    }
    std::ignore = write(STDIN_FILENO, answer.data(), answer.size());
    close(STDIN_FILENO);
    afterwards();
    _exit(0);
  }
  close(ends[1]);
  const Descriptor reader(ends[0]);
  char text[4096];
  const ssize_t got = retry([&] { return read(reader.get(), text, sizeof text); });
  return got > 0 ? std::string(text, got - 1) : "the helper process that attaches was killed.";
}

void await_helper(pid_t helper) {
  if (helper > 0) retry([&] { return waitpid(helper, nullptr, 0); });
}

// The helper's side of Injector::begin().
class Beginning {
 public:
  Beginning(int64_t pid, std::string session, const std::string& dead_session)
      : pid_(pid), session_(std::move(session)) {
    copy_text(dead_session, order_.dead_session);
  }

  void run() {
    const Deadline deadline(5s);
    while (!try_image(deadline)) library_->remove_copy();
  }

  // A child that is just starting may be about to load the copy.
  void remove_copy_after(const platform::ProcessHandle& collector) const {
    if (!library_ || !library_->has_copy()) return;
    while (!collector.has_ended()) std::this_thread::sleep_for(20ms);
    std::this_thread::sleep_for(100ms);
    library_->remove_copy();
  }

 private:
  // False if the process has become another program meanwhile.
  bool try_image(Deadline deadline) {
    library_.reset();
    const Target& target = target_.emplace(pid_);
    Sandbox sandbox(target);
    LibraryFile& library = library_.emplace(target);
    copy_text(session_as_seen_by(target, session_), order_.session);
    copy_text(library.offer(name_in_session(session_)), order_.child_path);
    copy_text(order_.child_path, order_.load_path);
    for (std::string complaint;;) {
      Errand errand(target, &library, order_);
      const std::optional<AttachOutcome> outcome = errand.run(sandbox, deadline);
      if (!outcome || *outcome == AttachOutcome::done) return outcome.has_value();
      if (complaint.empty()) complaint = errand.complaint();
      if (*outcome == AttachOutcome::not_loaded && order_.load_path[0] != '\0') {
        order_.load_path[0] = order_.child_path[0] = '\0';
      } else if (*outcome == AttachOutcome::already_traced && std::chrono::steady_clock::now() < deadline.usual) {
        // The helper of a killed `attach` has come first, and its session ends in a moment.
        std::this_thread::sleep_for(100ms);
      } else if (*outcome != AttachOutcome::loader_is_busy) {
        throw refusal(pid_, explain(*outcome, complaint));
      }
    }
  }

  static std::string explain(AttachOutcome outcome, const std::string& complaint) {
    switch (outcome) {
      case AttachOutcome::not_loaded:
        return fmt::format("it could not load the library{}. Give it a writable /tmp or a /proc, or {}",
                           complaint.empty() ? "" : " (" + complaint + ")", kStartItWaiting);
      case AttachOutcome::other_version:
        return "it has the library of another tracelens loaded, which cannot be unloaded. Use that tracelens";
      case AttachOutcome::already_traced:
        return "it is being traced already. Use `tracelens snapshot` or `tracelens top`";
      default:
        return "it could not join the collector. It may be out of descriptors or address space, or in a sandbox";
    }
  }

  const int64_t pid_;
  const std::string session_;
  AttachOrder order_{};
  std::optional<Target> target_;
  std::optional<LibraryFile> library_;
};

}  // namespace

Injector::~Injector() { await_helper(helper_); }

void Injector::check(int64_t pid) { Target::check_access(pid); }

void Injector::begin(int64_t pid, const std::string& session, int64_t collector, const std::string& dead_session) {
  Beginning beginning(pid, session, dead_session);
  std::optional<platform::ProcessHandle> handle;
  const auto work = [&] {
    handle.emplace(collector);
    beginning.run();
  };
  const std::string failure = run_in_helper(helper_, work, [&] { beginning.remove_copy_after(*handle); });
  if (!failure.empty()) throw UserError(failure);
}

void Injector::end(int64_t pid, const std::string& session_name) {
  AttachOrder order{.task = AttachOrder::Task::end};
  copy_text(session_name, order.dead_session);
  const auto work = [&] {
    const Target target(pid);
    Sandbox sandbox(target);
    const Deadline deadline(200ms);
    if (target.library_entry == 0) return;
    while (Errand(target, nullptr, order).run(sandbox, deadline) == AttachOutcome::loader_is_busy) {
    }
  };
  pid_t helper = 0;
  run_in_helper(helper, work, [] {});
  await_helper(helper);
}

}  // namespace tracelens::inject
