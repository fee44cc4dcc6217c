#include <fcntl.h>
#include <libproc.h>
#include <poll.h>
#include <sys/event.h>

#include <csignal>
#include <filesystem>

#include "collector/platform/platform.h"

namespace tracelens::platform {
namespace {

// Zeros, if the process has gone or is another user's.
template <class Info>
Info ask(int64_t pid, int flavor, uint64_t argument = 0) {
  Info info{};
  return proc_pidinfo(static_cast<int>(pid), flavor, argument, &info, sizeof info) == sizeof info ? info : Info{};
}

bool watch(const Descriptor& queue, int64_t pid, uint32_t notes) {
  struct kevent change {};
  EV_SET(&change, pid, EVFILT_PROC, EV_ADD, notes, 0, nullptr);
  return kevent(queue.get(), &change, 1, nullptr, 0, nullptr) == 0;
}

}  // namespace

bool tells_status_of_any_process() { return true; }
bool may_use_debugger_calls() { return false; }

// A queue is readable while it holds an event.
ProcessHandle::ProcessHandle(int64_t pid) : pid_(pid), descriptor_(kqueue()) {
  // The status is told only to those who may signal the process.
  if (watch(descriptor_, pid, NOTE_EXIT | NOTE_EXITSTATUS) || watch(descriptor_, pid, NOTE_EXIT)) return;
  was_gone_ = errno == ESRCH;
  descriptor_ = Descriptor();
}

bool ProcessHandle::has_ended() const {
  if (!descriptor_) return was_gone_ || (kill(static_cast<pid_t>(pid_), 0) != 0 && errno == ESRCH);
  pollfd ended{descriptor_.get(), POLLIN, 0};
  return poll(&ended, 1, 0) > 0;
}

std::optional<int> ProcessHandle::wait_status() const {
  struct kevent event {};
  const timespec at_once{};
  if (kevent(descriptor_.get(), nullptr, 0, &event, 1, &at_once) == 1 && event.filter == EVFILT_PROC) {
    if ((event.fflags & NOTE_EXITSTATUS) != 0) status_ = static_cast<int>(event.data & 0xffff);
    // Taking the event has emptied the queue, which must stay readable.
    EV_SET(&event, 0, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0, nullptr);
    kevent(descriptor_.get(), &event, 1, nullptr, 0, nullptr);
  }
  return status_;
}

std::string ProcessView::read(const std::string& /*name*/) const { return ""; }
int64_t ProcessView::parent_pid() const { return ask<proc_bsdshortinfo>(pid, PROC_PIDT_SHORTBSDINFO).pbsi_ppid; }
uint64_t ProcessView::start_ticks() const { return 0; }
void ProcessView::open_missing() {}
ProcessView::Status ProcessView::status(int64_t /*tid*/) const {
  return {ask<proc_taskinfo>(pid, PROC_PIDTASKINFO).pti_resident_size};
}

std::string ProcessView::thread_name(int64_t tid) const {
  return ask<proc_threadinfo>(pid, PROC_PIDTHREADID64INFO, tid).pth_name;
}

std::string ProcessView::working_folder() const {
  return ask<proc_vnodepathinfo>(pid, PROC_PIDVNODEPATHINFO).pvi_cdir.vip_path;
}

Descriptor ProcessView::open_module(std::string& path, bool /*is_executable*/, uint64_t /*address*/) const {
  path = (std::filesystem::path(working_folder()) / path).lexically_normal();
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

}  // namespace tracelens::platform
