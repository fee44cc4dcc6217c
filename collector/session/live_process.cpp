#include "collector/session/live_process.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "collector/profile/error.h"
#include "interpose/wire/sleep.h"

namespace tracelens::session {

LiveProcess::LiveProcess(Arrival arrival, stream::Commons& commons, Family& family, const std::string& session_name)
    : arrival_(std::move(arrival)),
      memory_(std::move(arrival_.memory)),
      family_(family),
      runtime_(jit::RuntimeWatcher::create({arrival_.handle->pid(), arrival_.own_pid, session_name})),
      ledger_(commons, *this, arrival_.handle->pid(), arrival_.time_ns, runtime_),
      was_paused_(memory_->header().paused != 0) {
  ledger_.inherits_blocks = arrival_.forked_from.has_value();
}

void LiveProcess::map_new_rings() {
  const wire::ProcessHeader& header = memory_->header();
  const uint32_t count = header.ring_count;
  if (header.magic != wire::kHeaderMagic || count > memory_->max_rings || count < rings_.size())
    throw stream::DamagedRing();
  for (auto ring = static_cast<uint32_t>(rings_.size()); ring < count; ++ring) {
    const size_t page = memory_->page;
    rings_.emplace_back(memory_->file, wire::ring_offset(ring, page), page + wire::ring_bytes(ring));
    merger_.add_ring(wire::ring_at(rings_.back().start(), ring, page));
  }
}

stream::Merger::Progress LiveProcess::drain(wire::Ticks horizon) {
  if (is_damaged_) {
    // Again and again, as the program may go on overwriting this too.
    memory_->header().closed = 1;
    return {};
  }
  try {
    map_new_rings();
    return merger_.merge_until(horizon);
  } catch (const stream::DamagedRing&) {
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
  family_.note_gap(fmt::format("tracing of process {} stopped early: {}", ledger_.pid, reason));
}

void LiveProcess::read_rss() {
  // After an exec, the folder shows the next program.
  if (const uint64_t bytes = arrival_.view.rss_bytes(); bytes != 0) ledger_.timeline.set_rss(bytes);
}

void LiveProcess::poll_runtime() {
  const jit::RuntimeNews news = runtime_->poll();
  if (news.gc_heap_bytes) ledger_.timeline.set_gc_heap(*news.gc_heap_bytes);
  if (news.has_gap && !std::exchange(has_runtime_gap_, true)) {
    warn("the runtime dropped some of its events, so the managed allocations are too low, and the GC heap is inexact");
  }
  if (memory_->header().paused != 0) return;
  for (const jit::ManagedSample& sample : news.samples) ledger_.add_managed_sample(sample);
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
  ledger_.timeline.sample_sites(time_ns, ledger_.heap);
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
  if (arrival_.own_pid != ledger_.pid) return;
  for (const auto& [tid, number] : ledger_.thread_of_tid) {
    if (std::string name = arrival_.view.thread_name(tid); !name.empty())
      ledger_.threads[number].name = std::move(name);
  }
}

bool LiveProcess::take_exit(const std::function<void()>& meanwhile) {
  if (!ledger_.exit || exit_ns_ != 0) return false;
  exit_ns_ = ledger_.commons.clock.elapsed_ns();
  read_rss();
  poll_runtime();
  if (ledger_.threads.size() > 1) read_thread_names();
  ledger_.calls.descriptors().check(arrival_.view.folder);
  for (stream::RingStream& stream : merger_.streams()) stream.settle_tentative_call();
  at_exit_ = inspect(true, meanwhile);
  report_once();
  return true;
}

std::function<void(const std::string&)> LiveProcess::exit_answerer() const {
  return [memory = memory_](const std::string& complaint) {
    wire::ProcessHeader& header = memory->header();
    complaint.copy(header.complaint, sizeof header.complaint - 1);
    header.exit_answered = 1;
    wire::wake(header.exit_answered);
  };
}

void LiveProcess::report_once() {
  if (std::exchange(has_reported_, true) || is_damaged_) return;
  if (ledger_.commons.settings.unwinder == wire::Unwinder::verify) {
    family_.warn(fmt::format("verified {} stacks of process {} against libunwind",
                             memory_->header().verified_stacks.load(), ledger_.pid));
  }
  if (const uint64_t unseen = ledger_.heap.unseen_frees(); unseen != 0) {
    warn(
        fmt::format("{} blocks were freed by a function that is not traced, and count as freed only from when their "
                    "address was used again",
                    unseen));
  }
}

void LiveProcess::close() {
  is_closed_ = true;
  drain(stream::Merger::kEverything);
  for (stream::RingStream& stream : merger_.streams()) stream.settle_tentative_call();
  poll_runtime();
  report_once();
  if (!is_damaged_ && memory_->header().abandoned != 0) {
    give_up("the collector was stopped or too slow to answer, or the process was out of memory or descriptors");
  }
}

void LiveProcess::describe(profile::Process& process) {
  if (!is_closed_ && !is_exiting()) {
    read_thread_names();
    ledger_.calls.descriptors().check(arrival_.view.folder);
  }
  process.end_ns = exit_ns_ != 0 ? exit_ns_ : ledger_.commons.clock.elapsed_ns();
  ledger_.describe(process);
  if (ledger_.exit && process.ending == profile::Ending::running) {
    process.ending = profile::Ending::exited;
    process.status = ledger_.exit->status;
  }
  describe_findings(process);
}

naming::ModuleId LiveProcess::module_loaded(symbols::ModuleFile file, uint64_t address) {
  runtime_->module_seen(file.path);
  naming::Locations& locations = ledger_.commons.locations;
  const auto identity = [&](const std::string& content) {
    return fmt::format("{}:{}:{}", file.is_executable, content, file.path);
  };
  if (!file.build_id.empty()) {
    if (const auto known = locations.find_module(identity(file.build_id))) return *known;
  }
  // Opened now, as the path may name another file by the time that a name is needed.
  Descriptor opened = arrival_.view.open_module(file.path, file.is_executable, address);
  const std::string name = identity(!file.build_id.empty() ? file.build_id : os::describe_file_version(opened));
  if (const auto known = locations.find_module(name)) return *known;
  file.descriptor = opened ? dup(opened.get()) : -1;
  return locations.add_module(name, std::move(file));
}

std::optional<int64_t> LiveProcess::translate(int64_t pid) const {
  if (pid == arrival_.own_pid) return ledger_.pid;
  return arrival_.own_pid == ledger_.pid && pid > 0 ? std::optional(pid) : std::nullopt;
}

void LiveProcess::launched(int64_t pid, uint64_t time_ns, std::string path, std::vector<std::string> command) {
  if (!path.starts_with('/') && path.find('/') != std::string::npos) {
    if (const std::string folder = arrival_.view.working_folder(); !folder.empty()) path = folder + "/" + path;
  }
  if (const auto seen = translate(pid)) family_.expect({*seen, entry(), time_ns, std::move(path), std::move(command)});
}

void LiveProcess::launch_failed(int64_t pid) {
  if (const auto seen = translate(pid)) family_.cancel_launch(*seen);
}

void LiveProcess::child_ended(int64_t pid, int wait_status, uint64_t time_ns) {
  if (const auto seen = translate(pid)) family_.note_status(*seen, wait_status, entry(), time_ns);
}

void LiveProcess::warn(std::string text) { family_.warn(fmt::format("{} (process {})", text, ledger_.pid)); }

}  // namespace tracelens::session
