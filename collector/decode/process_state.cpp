#include "collector/decode/process_state.h"

#include <unistd.h>

namespace tracelens::decode {

SharedState::SharedState(const protocol::Settings& given, bool use_os_clock) : clock(use_os_clock), settings(given) {
  settings.use_os_clock = use_os_clock;
  settings.origin_ticks = clock.origin_ticks();
  // In the order that track::name_of() relies on.
  for (size_t number = 0; number < protocol::kFunctionCount; ++number) {
    strings.intern(protocol::display_name(protocol::Function{static_cast<uint8_t>(number)}));
  }
}

ProcessState::ProcessState(SharedState& shared, Listener& listener, int64_t pid, uint64_t start_ns,
                           std::shared_ptr<jit::RuntimeWatcher> runtime)
    : shared(shared),
      listener(listener),
      pid(pid),
      era(shared.stacks.new_era()),
      space(shared.locations, std::move(runtime)),
      heap(shared.settings.sample_bytes),
      timeline(start_ns),
      mappings(getpagesize()) {}

void ProcessState::set_beside_others(bool is_so) {
  if (is_so && !own_steps) own_steps.emplace();
  // Its own cache has the steps that it needs, so it keeps to that one.
  if (own_steps) steps = &*own_steps;
  is_beside_others = is_so;
}

uint32_t ProcessState::add_thread(int64_t tid, std::string name) {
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

void ProcessState::name_thread(int64_t tid, std::string name) {
  // A thread that has not been heard from brings its name along.
  if (const auto thread = thread_of_tid.find(tid); thread != thread_of_tid.end()) {
    threads[thread->second].name = std::move(name);
  }
}

void ProcessState::add_call(int64_t tid, const track::CallEvent& call) {
  const protocol::Group group = protocol::info(call.key.function()).group;
  if (group == protocol::Group::mapping) mappings.add(call);
  if (call.key.function() == protocol::Function::munmap && call.record.error == 0 && heap.pools() != nullptr) {
    // Another thread may have mapped some of it again, and have said so first.
    mappings.for_each_gap(call.record.arguments[0], call.record.arguments[1],
                          [&](uint64_t start, uint64_t end) { heap.use_pools().empty_range(start, end); });
  }
  if (group >= protocol::Group::identity) calls.add(call);
  if (shared.events) shared.events->add(pid, tid, call);
}

void ProcessState::add_bad_free(track::SiteKey key, uint64_t address) {
  ++bad_frees.try_emplace(key, profile::BadFree{key.describe(), 0, address}).first->second.count;
}

void ProcessState::add_managed_sample(const jit::ManagedSample& sample) {
  StackId stack = StackId::empty;
  for (size_t level = sample.return_addresses.size(); level-- > 0;) {
    stack = shared.stacks.descend(stack, sample.return_addresses[level], space);
  }
  const profile::StringId type = shared.strings.intern(sample.type);
  profile::ManagedSite& site =
      managed_sites.try_emplace({type, stack}, profile::ManagedSite{type, stack}).first->second;
  ++site.samples;
  site.bytes += sample.bytes;
  managed_origins.add(track::ManagedOrigins::shape_of(sample.type_handle, sample.object_bytes), stack, sample.bytes);
}

void ProcessState::describe(profile::Process& process) {
  process.threads = threads;
  process.untraced = untraced;
  heap.describe(process);
  timeline.describe(process, heap);
  annotations.describe(process);
  calls.describe(process, shared.strings);
  mappings.describe(process);
  for (const auto& [key, bad_free] : bad_frees) {
    process.bad_frees.push_back(bad_free);
    process.totals.unmatched_frees += bad_free.count;
  }
  for (const auto& [key, site] : managed_sites) process.managed_sites.push_back(site);
}

std::vector<std::string> split_texts(std::string_view texts) {
  std::vector<std::string> words;
  while (!texts.empty()) words.emplace_back(protocol::take_text(texts));
  return words;
}

}  // namespace tracelens::decode
