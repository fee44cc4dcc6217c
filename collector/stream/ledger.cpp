#include "collector/stream/ledger.h"

#include <unistd.h>

namespace tracelens::stream {

Commons::Commons(const wire::Settings& given, bool use_os_clock) : clock(use_os_clock), settings(given) {
  settings.use_os_clock = use_os_clock;
  settings.origin_ticks = clock.origin_ticks();
  // In the order that books::name_of() relies on.
  for (size_t number = 0; number < wire::kFunctionCount; ++number) {
    strings.intern(wire::display_name(wire::Function{static_cast<uint8_t>(number)}));
  }
}

Ledger::Ledger(Commons& commons, Listener& listener, int64_t pid, uint64_t start_ns,
               std::shared_ptr<jit::RuntimeWatcher> runtime)
    : commons(commons),
      listener(listener),
      pid(pid),
      era(commons.stacks.new_era()),
      space(commons.locations, std::move(runtime)),
      heap(commons.settings.sample_bytes),
      timeline(start_ns),
      mappings(getpagesize()) {}

uint32_t Ledger::add_thread(int64_t tid, std::string name) {
  if (threads.size() > kMaxThreads) {
    thread_of_tid.erase(tid);
    return kMaxThreads;
  }
  const uint32_t number = heap.add_thread();
  if (number == kMaxThreads) {
    threads.push_back({0, "later threads"});
  } else {
    threads.push_back({tid, std::move(name)});
    thread_of_tid[tid] = number;
  }
  return number;
}

void Ledger::name_thread(int64_t tid, std::string name) {
  // A thread that has not been heard from brings its name along.
  if (const auto thread = thread_of_tid.find(tid); thread != thread_of_tid.end()) {
    threads[thread->second].name = std::move(name);
  }
}

void Ledger::add_call(int64_t tid, const books::Call& call) {
  const wire::Group group = wire::info(call.key.function()).group;
  if (group == wire::Group::mapping) mappings.add(call);
  if (group >= wire::Group::identity) calls.add(call);
  if (commons.events) commons.events->add(pid, tid, call);
}

void Ledger::add_bad_free(books::SiteKey key, uint64_t address) {
  ++bad_frees.try_emplace(key, profile::BadFree{key.describe(), 0, address}).first->second.count;
}

void Ledger::add_managed_sample(const jit::ManagedSample& sample) {
  StackId stack = StackId::empty;
  for (size_t level = sample.return_addresses.size(); level-- > 0;) {
    stack = commons.stacks.descend(stack, sample.return_addresses[level], space);
  }
  const profile::StringId type = commons.strings.intern(sample.type);
  profile::ManagedSite& site =
      managed_sites.try_emplace({type, stack}, profile::ManagedSite{type, stack}).first->second;
  ++site.samples;
  site.bytes += sample.bytes;
}

void Ledger::describe(profile::Process& process) {
  process.threads = threads;
  process.untraced = untraced;
  heap.describe(process);
  timeline.describe(process, heap);
  calls.describe(process, commons.strings);
  mappings.describe(process);
  for (const auto& [key, bad_free] : bad_frees) {
    process.bad_frees.push_back(bad_free);
    process.totals.unmatched_frees += bad_free.count;
  }
  for (const auto& [key, site] : managed_sites) process.managed_sites.push_back(site);
}

std::vector<std::string> split_texts(std::string_view texts) {
  std::vector<std::string> words;
  while (!texts.empty()) words.emplace_back(wire::take_text(texts));
  return words;
}

}  // namespace tracelens::stream
