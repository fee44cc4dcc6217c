#include "collector/server/live_process.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "base/error.h"
#include "collector/symbols/watchers.h"
#include "interpose/protocol/sleep.h"

namespace tracelens::server {

LiveProcess::LiveProcess(Arrival arrival, decode::SharedState& shared, ProcessTree& processes,
                         const std::string& session_name)
    : arrival_(std::move(arrival)),
      memory_(std::move(arrival_.memory)),
      processes_(processes),
      runtime_(symbols::watch_runtime({arrival_.handle->pid(), arrival_.own_pid, session_name})),
      state_(shared, *this, arrival_.handle->pid(), arrival_.time_ns, runtime_),
      was_paused_(memory_->header().paused != 0) {
  state_.inherits_blocks = arrival_.forked_from.has_value();
}

void LiveProcess::map_new_rings() {
  const protocol::ProcessHeader& header = memory_->header();
  const uint32_t count = header.ring_count;
  if (header.magic != protocol::kHeaderMagic || count > memory_->max_rings || count < rings_.size())
    throw decode::DamagedRing();
  for (auto ring = static_cast<uint32_t>(rings_.size()); ring < count; ++ring) {
    const size_t page = memory_->page;
    rings_.emplace_back(memory_->file, protocol::ring_offset(ring, page), page + protocol::ring_bytes(ring));
    merger_.add_ring(protocol::ring_at(rings_.back().start(), ring, page));
  }
}

decode::RingMerger::Progress LiveProcess::drain(protocol::Ticks horizon) {
  if (is_damaged_) {
    // Again and again, as the program may go on overwriting this too.
    memory_->header().closed = 1;
    return {};
  }
  try {
    map_new_rings();
    return merger_.merge_until(horizon);
  } catch (const decode::DamagedRing&) {
    give_up("it wrote over the tracer's ring, and its records are damaged from there on");
  } catch (const UserError& error) {
    give_up(error.what());
  }
  return {true, false};
}

// All its rings end together: without one thread's records, the others' would show false leaks and bad frees.
void LiveProcess::give_up(const std::string& reason) {
  is_damaged_ = true;
  memory_->header().closed = 1;
  processes_.note_gap(profile::notice::kStoppedEarly,
                      fmt::format("tracing of process {} stopped early: {}", state_.pid, reason));
}

void LiveProcess::read_rss() {
  // After an exec, the folder shows the next program.
  if (const uint64_t bytes = arrival_.view.rss_bytes(); bytes != 0) state_.timeline.set_rss(bytes);
}

void LiveProcess::poll_runtime() {
  const jit::RuntimeUpdate news = runtime_->poll();
  if (news.gc_heap_bytes) state_.timeline.set_gc_heap(*news.gc_heap_bytes);
  if (news.has_gap && !std::exchange(has_runtime_gap_, true)) {
    warn("the runtime dropped some of its events, so the managed allocations are too low, and the GC heap is inexact");
  }
  if (memory_->header().paused != 0) return;
  for (const jit::ManagedSample& sample : news.samples) state_.add_managed_sample(sample);
}

void LiveProcess::tend(uint64_t time_ns) {
  constexpr uint64_t kMillisecond = 1'000'000;
  if (time_ns >= next_rss_ns_) {
    next_rss_ns_ = time_ns + std::clamp((time_ns - std::min(time_ns, arrival_.time_ns)) / 200, 2 * kMillisecond,
                                        200 * kMillisecond);
    read_rss();
  }
  if (time_ns >= next_poll_ns_) {
    next_poll_ns_ = time_ns + 50 * kMillisecond;
    poll_runtime();
  }
  state_.timeline.sample_sites(time_ns, state_.heap);
}

void LiveProcess::set_paused(bool paused) {
  memory_->header().paused = paused ? 1 : 0;
  was_paused_ |= paused;
}

bool LiveProcess::is_known_as(uint64_t rings_inode, int64_t own_pid) const {
  struct stat rings {};
  return own_pid == arrival_.own_pid && fstat(memory_->file.descriptor.get(), &rings) == 0 &&
         rings.st_ino == rings_inode;
}

// A thread that renames itself through prctl tells nobody.
void LiveProcess::read_thread_names() {
  if (arrival_.own_pid != state_.pid) return;
  for (const auto& [tid, number] : state_.thread_of_tid) {
    if (std::string name = arrival_.view.thread_name(tid); !name.empty()) state_.threads[number].name = std::move(name);
  }
}

bool LiveProcess::take_exit(const std::function<void()>& meanwhile) {
  if (!state_.exit || exit_ns_ != 0) return false;
  exit_ns_ = state_.shared.clock.elapsed_ns();
  read_rss();
  poll_runtime();
  if (state_.threads.size() > 1) read_thread_names();
  state_.calls.descriptors().check(arrival_.view.folder);
  for (decode::RingStream& stream : merger_.streams()) stream.settle_tentative_call();
  at_exit_ = inspect(true, meanwhile);
  report_once();
  return true;
}

std::function<void(const std::string&)> LiveProcess::exit_answerer() const {
  return [memory = memory_](const std::string& complaint) {
    protocol::ProcessHeader& header = memory->header();
    complaint.copy(header.complaint, sizeof header.complaint - 1);
    header.exit_answered = 1;
    protocol::wake(header.exit_answered);
  };
}

void LiveProcess::report_once() {
  if (std::exchange(has_reported_, true) || is_damaged_) return;
  if (state_.shared.settings.unwinder == protocol::Unwinder::verify) {
    processes_.warn(profile::notice::kOther, fmt::format("verified {} stacks of process {} against libunwind",
                                                         memory_->header().verified_stacks.load(), state_.pid));
  }
  if (const uint64_t unseen = state_.heap.unseen_frees(); unseen != 0) {
    warn(
        fmt::format("{} blocks were freed by a function that is not traced, and count as freed only from when their "
                    "address was used again",
                    unseen));
  }
}

void LiveProcess::close() {
  is_closed_ = true;
  drain(decode::RingMerger::kEverything);
  for (decode::RingStream& stream : merger_.streams()) stream.settle_tentative_call();
  poll_runtime();
  report_once();
  if (!is_damaged_ && memory_->header().abandoned != 0) {
    give_up("the collector was stopped or too slow to answer, or the process was out of memory or descriptors");
  }
}

void LiveProcess::describe(profile::Process& process) {
  if (!is_closed_ && !is_exiting()) {
    read_thread_names();
    state_.calls.descriptors().check(arrival_.view.folder);
  }
  process.end_ns = exit_ns_ != 0 ? exit_ns_ : state_.shared.clock.elapsed_ns();
  state_.describe(process);
  if (state_.exit && process.ending == profile::Ending::running) {
    process.ending = profile::Ending::exited;
    process.status = state_.exit->status;
  }
  describe_findings(process);
}

symbols::ModuleId LiveProcess::module_loaded(symbols::ModuleFile file, uint64_t address) {
  runtime_->module_seen(file.path);
  symbols::Locations& locations = state_.shared.locations;
  const auto identity = [&](const std::string& content) {
    return fmt::format("{}:{}:{}", file.is_executable, content, file.path);
  };
  if (!file.build_id.empty()) {
    if (const auto known = locations.find_module(identity(file.build_id))) return *known;
  }
  // Opened now, as the path may name another file by the time that a name is needed.
  Descriptor opened = arrival_.view.open_module(file.path, file.is_executable, address);
  const std::string name = identity(!file.build_id.empty() ? file.build_id : platform::describe_file_version(opened));
  if (const auto known = locations.find_module(name)) return *known;
  file.descriptor = opened ? dup(opened.get()) : -1;
  return locations.add_module(name, std::move(file));
}

std::optional<int64_t> LiveProcess::translate(int64_t pid) const {
  if (pid == arrival_.own_pid) return state_.pid;
  return arrival_.own_pid == state_.pid && pid > 0 ? std::optional(pid) : std::nullopt;
}

void LiveProcess::launched(int64_t pid, uint64_t time_ns, std::string path, std::vector<std::string> command) {
  if (!path.starts_with('/') && path.find('/') != std::string::npos) {
    if (const std::string folder = arrival_.view.working_folder(); !folder.empty()) path = folder + "/" + path;
  }
  if (const auto seen = translate(pid))
    processes_.expect({*seen, entry(), time_ns, std::move(path), std::move(command)});
}

void LiveProcess::launch_failed(int64_t pid) {
  if (const auto seen = translate(pid)) processes_.cancel_launch(*seen);
}

void LiveProcess::child_ended(int64_t pid, int wait_status, uint64_t time_ns) {
  if (const auto seen = translate(pid)) processes_.note_status(*seen, wait_status, entry(), time_ns);
}

void LiveProcess::warn(std::string text) {
  processes_.warn(profile::notice::kProcess, fmt::format("{} (process {})", text, state_.pid));
}

}  // namespace tracelens::server
