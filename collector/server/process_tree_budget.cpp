// A server that forks for each request would grow the process tree for ever. Past the budget, ended processes are left
// out.
#include <algorithm>
#include <set>

#include "collector/server/process_tree.h"

namespace tracelens::server {
namespace {

size_t bytes_of(const auto&... rows) { return ((rows.capacity() * sizeof *rows.data()) + ...); }

size_t memory_of(const profile::Process& process) {
  size_t bytes = bytes_of(process.command, process.untraced, process.leaks_unknown, process.threads, process.call_sites,
                          process.mapping_sites, process.bad_frees, process.open_descriptors, process.managed_sites,
                          process.timeline, process.heap_samples, process.spreads, process.resizes);
  for (const std::string& word : process.command) bytes += bytes_of(word);
  for (const profile::Thread& thread : process.threads) bytes += bytes_of(thread.size_counts, thread.size_bytes);
  for (const profile::HeapSample& sample : process.heap_samples) bytes += bytes_of(sample.sites, sample.bytes);
  return bytes + (process.leaks ? bytes_of(*process.leaks) : 0);
}

auto interest_of(const profile::Process& process) {
  const bool has_leaked = process.leaks && !process.leaks->empty();
  return std::tuple(process.ending == profile::Ending::killed, has_leaked || !process.bad_frees.empty(),
                    process.totals.peak_bytes, process.start_ns);
}

}  // namespace

void ProcessTree::count_memory(uint32_t entry) {
  Member& member = members_.at(entry);
  memory_ += member.memory = sizeof member + memory_of(member.process);
  site_memory_ += member.process.heap_sites.memory();
}

void ProcessTree::count_site_memory() {
  site_memory_ = 0;
  for (const auto& [entry, member] : members_) site_memory_ += member.process.heap_sites.memory();
}

void ProcessTree::forget_some() {
  std::set<uint32_t> needed{0};
  for (const auto& [pid, pending] : launches_) needed.insert(pending.launch.by.value_or(0));
  std::vector<uint32_t> ended;
  for (const auto& [entry, member] : members_) {
    if (member.memory != 0 && !needed.contains(entry)) ended.push_back(entry);
  }
  // Keep the newest ended processes: a parent's wait() may still report their exit status.
  const size_t count = ended.size();
  std::ranges::sort(ended, {}, [&](uint32_t entry) { return at(entry).end_ns; });
  ended.resize(count - count / 4);
  std::ranges::sort(ended, {}, [&](uint32_t entry) { return interest_of(at(entry)); });
  ended.resize(count / 2);

  for (const uint32_t entry : ended) {
    ++forgotten_;
    forgotten_allocations_ += at(entry).totals.allocations;
    memory_ -= members_.extract(entry).mapped().memory;
    has_changed_ = true;
  }
  count_site_memory();
  std::erase_if(latest_of_pid_, [&](const auto& known) { return !members_.contains(known.second); });
  std::erase_if(first_of_pid_, [&](const auto& known) {
    return !members_.contains(known.second) || !latest_of_pid_.contains(known.first);
  });
}

}  // namespace tracelens::server
