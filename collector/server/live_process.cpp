#include "collector/server/live_process.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "base/error.h"
#include "collector/inspect/hidden_heaps.h"
#include "collector/platform/cores.h"
#include "collector/platform/program_path.h"
#include "collector/symbols/native/loaded_module.h"
#include "collector/symbols/watchers.h"
#include "interpose/protocol/sleep.h"

namespace tracelens::server {

LiveProcess::LiveProcess(Arrival arrival, decode::SharedState& shared, ProcessTree& processes, const Acceptor& acceptor,
                         patch::Patcher& patcher)
    : arrival_(std::move(arrival)),
      memory_(std::move(arrival_.memory)),
      processes_(processes),
      patcher_(patcher),
      runtime_(symbols::watch_runtime({arrival_.handle->pid(), arrival_.own_pid, acceptor.name(),
                                       arrival_.view.memory.get(), arrival_.has_older_blocks})),
      state_(shared, *this, arrival_.handle->pid(), arrival_.time_ns, runtime_),
      page_(acceptor.page()),
      inspection_({arrival_.pid, arrival_.view, state_, merger_.streams(), header()}, page_),
      was_paused_(header().paused != 0) {
  state_.inherits_blocks = arrival_.forked_from.has_value();
  state_.has_older_blocks = arrival_.has_older_blocks;
}

void LiveProcess::map_new_rings() {
  const uint32_t count = header().ring_count;
  const auto known = static_cast<uint32_t>(merger_.streams().size());
  if (header().magic != protocol::kHeaderMagic || count > memory_->max_rings || count < known)
    throw decode::DamagedRing();
  const size_t page = memory_->page;
  const auto offset = [&](uint32_t ring) { return protocol::ring_offset(ring, page); };
  for (uint32_t ring = known; ring < count; ++ring) {
    // Many at a time, as the kernel limits the number of our mappings.
    if (ring == mapped_rings_) {
      const uint32_t end = std::min(ring + std::max(ring / 4, 2U), memory_->max_rings);
      ring_mappings_.emplace_back(memory_->file, offset(ring), offset(end) - offset(ring));
      first_of_last_mapping_ = ring;
      mapped_rings_ = end;
    }
    char* start = static_cast<char*>(ring_mappings_.back().start()) + offset(ring) - offset(first_of_last_mapping_);
    merger_.add_ring(protocol::ring_at(start, ring));
  }
}

decode::RingMerger::Progress LiveProcess::drain(protocol::Ticks horizon) {
  if (is_being_inspected() || is_detached()) return {};
  if (is_damaged_) {
    // Again and again, as the program may go on overwriting this too.
    header().closed = 1;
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
  header().closed = 1;
  const auto lock = state_.lock_shared();
  processes_.note_gap(profile::notice::kStoppedEarly,
                      fmt::format("tracing of process {} stopped early: {}", state_.pid, reason));
}

void LiveProcess::read_status() {
  // After an exec, the folder shows the next program.
  const platform::ProcessView::Status status = arrival_.view.status();
  if (status.rss_bytes != 0) state_.timeline.set_rss(status.rss_bytes);
  peak_rss_bytes_ = std::max(peak_rss_bytes_, status.peak_rss_bytes);
  look_for_unknown_filter(status.seccomp_filters);
}

// A filter that did not pass through libc cannot be read, so from then on the library must make no system call.
void LiveProcess::look_for_unknown_filter(uint32_t filters) {
  constexpr size_t kThreadsAtOnce = 4;
  const std::map<int64_t, uint32_t>& threads = state_.thread_of_tid;
  const size_t count = threads.size() > 1 && arrival_.own_pid == arrival_.pid ? threads.size() : 0;
  for (size_t left = std::min(count, kThreadsAtOnce); left > 0; --left) {
    const auto next = threads.upper_bound(last_checked_tid_);
    last_checked_tid_ = (next != threads.end() ? next : threads.begin())->first;
    filters = std::max(filters, arrival_.view.status(last_checked_tid_).seccomp_filters);
  }
  protocol::SandboxBoard& sandbox = header().sandbox;
  if (header().ring_count != 0 && filters > sandbox.known_filters) {
    sandbox.verdict = protocol::SandboxBoard::kUnknownFilter;
    header().stop.forbids_signal = 1;
    header().stop.forbids_restart = 1;
  }
}

void LiveProcess::poll_runtime() {
  const jit::RuntimeUpdate update = runtime_->poll();
  if (update.gc_heap_bytes) state_.timeline.set_gc_heap(*update.gc_heap_bytes);
  if (update.has_gap && !std::exchange(has_runtime_gap_, true)) {
    warn("the runtime dropped some of its events, so the managed allocations are too low, and the GC heap is inexact");
  }
  for (const profile::Notice& notice : update.notices) {
    processes_.warn(notice.code.c_str(), fmt::format("{} (process {})", notice.text, state_.pid));
  }
  if (header().paused != 0) return;
  for (const jit::ManagedSample& sample : update.samples) state_.add_managed_sample(sample);
}

void LiveProcess::tend(uint64_t time_ns, bool is_newest) {
  constexpr uint64_t kMillisecond = 1'000'000;
  if (is_being_inspected()) return;
  // Many processes are gone sooner, and the last look at an exit reads the same.
  const bool is_settled = time_ns >= arrival_.time_ns + 2 * kMillisecond && !(at_exit_ && is_exiting());
  if (time_ns >= next_rss_ns_ && is_settled) {
    next_rss_ns_ = time_ns + std::clamp((time_ns - std::min(time_ns, arrival_.time_ns)) / 200, 2 * kMillisecond,
                                        200 * kMillisecond);
    read_status();
    // The waits of its start tend to leave a process on the collector's core.
    if (is_newest && platform::waits_for_this_core(arrival_.view)) platform::move_off_this_core();
  }
  if (time_ns >= next_poll_ns_) {
    next_poll_ns_ = time_ns + 50 * kMillisecond;
    poll_runtime();
    // It remembers what it has read of files, which takes up to 20 ms that an exit would otherwise wait for.
    // Later on, checkpoints do the same.
    if (time_ns >= arrival_.time_ns + 50 * kMillisecond && time_ns < arrival_.time_ns + 3000 * kMillisecond) {
      inspect::find_hidden_heaps(arrival_.view, state_);
    }
  }
}

void LiveProcess::set_paused(bool paused) {
  header().paused = paused ? 1 : 0;
  was_paused_ |= paused;
}

void LiveProcess::detach(inspect::Findings findings) {
  abandoned_before_detach_ = header().abandoned;
  header().closed = 1;
  for (decode::RingStream& stream : merger_.streams()) stream.wake_writer();
  take_last_look();
  if (const std::optional<inspect::Undetermined> why = why_not_scanned()) findings.give_up(*why);
  at_exit_ = std::move(findings);
  report_abandonment();
}

bool LiveProcess::is_meant_by(const protocol::ControlRequest& request) const {
  if (request.own_pid != arrival_.own_pid) return false;
  if (request.entry >= 0) return request.entry == entry();
  if (request.rings_inode == 0) return request.start_ticks == arrival_.view.start_ticks();
  struct stat rings {};
  return fstat(memory_->file.descriptor.get(), &rings) == 0 && rings.st_ino == request.rings_inode;
}

// A thread that renames itself through prctl tells nobody.
void LiveProcess::read_thread_names() {
  if (arrival_.own_pid != state_.pid) return;
  for (const auto& [tid, number] : state_.thread_of_tid) {
    if (std::string name = arrival_.view.thread_name(tid); !name.empty()) state_.threads[number].name = std::move(name);
  }
}

// What only a process that still exists can tell.
void LiveProcess::take_last_look() {
  drain(state_.shared.clock.calibrate());
  read_status();
  poll_runtime();
  if (state_.threads.size() > 1) read_thread_names();
  state_.calls.descriptors().check(arrival_.view.folder);
  for (decode::RingStream& stream : merger_.streams()) stream.settle_tentative_call();
  report_once();
}

bool LiveProcess::take_crash_of_init() {
  if (arrival_.pid != 1 || header().crash.signal() == 0 || is_being_inspected()) return false;
  if (std::exchange(has_taken_crash_, true)) return false;
  take_last_look();
  return true;
}

std::function<void(const std::string&)> LiveProcess::answerer() const {
  return [memory = memory_](const std::string& complaint) {
    protocol::ProcessHeader& header = memory->header();
    complaint.copy(header.complaint, sizeof header.complaint - 1);
    std::atomic<uint32_t>& is_answered = header.exit.is_waiting() ? header.exit.is_answered : header.crash.is_answered;
    is_answered = 1;
    protocol::wake(is_answered);
  };
}

std::optional<int> LiveProcess::wait_status() const {
  if (const std::optional<int> status = handle()->wait_status()) return status;
  // The wait status of a process that a signal has killed is the signal's number.
  const int signal = header().crash.signal();
  return signal != 0 ? std::optional(signal) : std::nullopt;
}

void LiveProcess::report_once() {
  if (std::exchange(has_reported_, true) || is_damaged_) return;
  if (state_.shared.settings.unwinder == protocol::Unwinder::verify) {
    processes_.warn(profile::notice::kOther, fmt::format("verified {} stacks of process {} against libunwind",
                                                         header().verified_stacks.load(), state_.pid));
  }
  if (header().sandbox.has_refused_probe != 0) {
    warn("a sandbox kept the tracer from testing memory before reading it, so some stacks may end early");
  }
  if (state_.advice.has_discarded_arena) {
    warn("the blocks of a jemalloc arena that was reset or destroyed count as live");
  }
  if (const uint64_t unseen = state_.heap.unseen_frees(); unseen != 0) {
    warn(
        fmt::format("{} blocks were freed by a function that is not traced, and count as freed only from when their "
                    "address was used again",
                    unseen));
  }
}

void LiveProcess::report_abandonment() {
  const protocol::Abandoned abandoned = this->abandoned();
  if (!is_damaged_ && abandoned != protocol::Abandoned::no) {
    give_up(abandoned == protocol::Abandoned::no_clock ? "its sandbox forbids reading the clock"
            : abandoned == protocol::Abandoned::no_memory
                ? "it was out of memory, or its sandbox forbids mapping any"
                : "the collector was stopped or too slow to answer, or the process was out of descriptors");
  }
}

bool LiveProcess::close() {
  is_closed_ = true;
  // An exiting process has sent all its records, so nothing need wait for its scan.
  is_in_snapshot_ ? inspection_.cancel_and_wait() : inspection_.cancel();
  if (is_in_snapshot_ && is_being_inspected()) inspection_.take_findings();
  const bool lacks_findings = state_.exit && !at_exit_;
  if (is_being_inspected()) return lacks_findings;
  const bool has_read = drain(decode::RingMerger::kEverything).has_read;
  for (decode::RingStream& stream : merger_.streams()) stream.settle_tentative_call();
  poll_runtime();
  report_once();
  report_abandonment();
  return has_read || lacks_findings;
}

void LiveProcess::describe(profile::Process& process) {
  if (!is_closed_ && !is_exiting()) {
    read_status();
    read_thread_names();
    state_.calls.descriptors().check(arrival_.view.folder);
  }
  process.end_ns = exit_ns_ != 0 ? exit_ns_ : state_.shared.clock.elapsed_ns();
  state_.describe(process);
  if (!is_running() && !is_detached() && process.ending == profile::Ending::running) {
    process.ending = state_.exit ? profile::Ending::exited : profile::Ending::killed;
    process.status = state_.exit ? state_.exit->status : header().crash.signal();
  }
  // Of a process that was killed or replaced, the last reading may be far too low.
  if (peak_rss_bytes_ != 0 && (!is_closed_ || at_exit_)) process.peak_rss_bytes = peak_rss_bytes_;
  if (!is_damaged_) process.waited_ns = header().waited_ns.load();
  describe_findings(process);
}

// A link is remembered, as a forked child may no longer be in the folder where its parent was started.
std::string LiveProcess::link_to_program(const std::string& executable) {
  const std::vector<std::string>& command = processes_[entry()].command;
  if (command.empty()) return "";
  auto& links = state_.shared.links_to_programs;
  const auto known = links.find({executable, command[0]});
  if (known != links.end()) return known->second;
  std::string link = platform::find_link_to_program(executable, command[0], arrival_.view.working_folder());
  if (!link.empty()) links[{executable, command[0]}] = link;
  return link;
}

symbols::ModuleId LiveProcess::module_loaded(symbols::ModuleFile file, uint64_t address) {
  runtime_->module_seen(file.path);
  symbols::Locations& locations = state_.shared.locations;
  if (file.is_executable) state_.started_as = file.started_as = link_to_program(file.path);
  const auto identity = [&](const std::string& content) {
    return fmt::format("{}:{}:{}:{}", file.is_executable, content, file.path, file.started_as);
  };
  if (!file.build_id.empty()) {
    if (const auto known = locations.find_module(identity(file.build_id))) return *known;
  }
  // Opened now, as the path may name another file by the time that a name is needed.
  Descriptor opened = arrival_.view.open_module(file.path, file.is_executable, address);
  const symbols::ModulePlace place{arrival_.view.folder.get(), arrival_.view.memory.get(), address};
  symbols::find_loaded_file(file, opened, place);
  const std::string name = identity(!file.build_id.empty() ? file.build_id
                                    : opened               ? platform::describe_file_version(opened)
                                                           : std::to_string(std::hash<std::string>{}(file.copy)));
  if (const auto known = locations.find_module(name)) return *known;
  symbols::search_in_root(file, opened, place);
  file.descriptor = opened ? dup(opened.get()) : -1;
  return locations.add_module(name, std::move(file));
}

std::vector<protocol::Word> LiveProcess::answer_patching(track::MemorySource& module, protocol::PatchStep step,
                                                         protocol::Word argument) {
  const bool has_failed = step == protocol::PatchStep::python_failed;
  std::vector<protocol::Word> answer;
  if (!has_failed) answer = patcher_.answer(arrival_.view, module, step, argument);
  if ((has_failed || patcher_.is_patched_in_part(module.id)) && patcher_.is_first_failure(module.id)) {
    warn(
        "some or all of Python's code could not be patched, so a reused object may count for the line that first had "
        "its memory");
  }
  return answer;
}

symbols::UnwindSections LiveProcess::unwind_sections(const track::MemorySource& module) {
  const platform::ProcessView& view = arrival_.view;
  symbols::ModuleFile file{.path = module.path};
  Descriptor opened = view.open_module(file.path, module.is_executable, module.start);
  return symbols::read_unwind_sections(std::move(file), std::move(opened),
                                       {view.folder.get(), view.memory.get(), module.start});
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

void LiveProcess::warn(std::string text) { add_notice({profile::notice::kProcess, std::move(text)}); }

void LiveProcess::add_notice(const profile::Notice& notice) {
  processes_.warn(notice.code.c_str(), fmt::format("{} (process {})", notice.text, state_.pid));
}

}  // namespace tracelens::server
