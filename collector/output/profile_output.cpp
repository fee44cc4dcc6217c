#include "collector/output/profile_output.h"

#include "base/error.h"
#include "interpose/protocol/clock.h"

namespace tracelens::output {

ProfileOutput::ProfileOutput(OutputFile file, Summarize summarize)
    : path_(file.path()), is_stream_(file.is_stream()), file_(std::move(file)), summarize_(std::move(summarize)) {}

bool ProfileOutput::is_checkpoint_due(uint64_t time_ns) {
  return !is_stream_ && checkpoints_.take_turn(time_ns, {writes_pending_ > 0, last_write_took_ns_});
}

// The summary of a large profile walks many stacks. An exit waits for the file anyway, so the two are made side by
// side.
std::unique_ptr<platform::Thread> ProfileOutput::start_summary(const profile::Profile& profile) {
  constexpr size_t kNodesWorthAThread = 10'000;
  if (!summarize_) return nullptr;
  const auto summarize = [this, &profile] { written_.summary = summarize_(profile); };
  try {
    if (profile.nodes.size() >= kNodesWorthAThread) {
      auto thread = std::make_unique<platform::Thread>(summarize);
      thread->move_to_other_core();
      return thread;
    }
  } catch (const UserError&) {  // NOLINT(bugprone-empty-catch): without a thread it only takes longer.
  }
  summarize();
  return nullptr;
}

void ProfileOutput::write(symbols::UnnamedProfile unnamed, bool may_be_dropped,
                          std::function<void(profile::Profile&)> complete) {
  has_begun_ = true;
  ++writes_pending_;
  writer_.finish(std::move(unnamed), [this, may_be_dropped, complete = std::move(complete)](profile::Profile& profile) {
    if (complete) complete(profile);
    const uint64_t start_ns = protocol::monotonic_ns();
    std::unique_ptr<platform::Thread> summarizing = start_summary(profile);
    try {
      bool is_dropped = false;
      file_.replace(profile, [&] { return is_dropped = may_be_dropped && writes_pending_ > 1; });
      written_.failure.clear();
      if (!is_dropped) has_written_ = true;
    } catch (const UserError& error) {
      written_.failure = error.what();
    }
    summarizing.reset();
    last_write_took_ns_ = protocol::monotonic_ns() - start_ns;
    --writes_pending_;
  });
}

void ProfileOutput::then(std::function<void(const Written&)> use) {
  writer_.then([this, use = std::move(use)] { use(written_); });
}

void ProfileOutput::tidy_up() {
  writer_.then([this] { file_.free_replaced(); });
}

}  // namespace tracelens::output
