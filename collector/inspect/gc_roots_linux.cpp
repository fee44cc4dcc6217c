#include "collector/inspect/gc_roots.h"

#include "collector/inspect/gc_handles.h"
#include "collector/inspect/gc_object_layout.h"

namespace tracelens::inspect {
namespace {

using jit::dotnet::RuntimeTypes;
using Source = GcGraph::Source;

// Managed code and the runtime keep frame pointers, but libc may not. So the chain is the longest that starts near the
// stack's innermost end.
std::vector<GcGraph::Stack::Frame> follow_frame_pointers(uint64_t start, std::span<const uint64_t> words) {
  constexpr size_t kInnermostWords = 1024;
  const auto caller_of = [&](size_t at) {
    const uint64_t next = (words[at] - start) / kWord;
    return words[at] % kWord == 0 && next > at && next + 1 < words.size() ? next : 0;
  };
  std::vector<uint32_t> lengths(words.size());
  for (size_t at = words.size(); at-- > 0;) lengths[at] = caller_of(at) != 0 ? lengths[caller_of(at)] + 1 : 0;
  const auto innermost = std::span(lengths).first(std::min(lengths.size(), kInnermostWords));
  std::vector<GcGraph::Stack::Frame> frames;
  size_t at = std::ranges::max_element(innermost) - innermost.begin();
  for (; at < words.size() && caller_of(at) != 0; at = caller_of(at))
    frames.push_back({words[at + 1], start + (caller_of(at) + 2) * kWord});
  return frames;
}

class GcRootFinder {
 public:
  GcRootFinder(Memory& memory, const GcHeap& heap, RuntimeTypes& types, GcGraph& graph)
      : memory_(memory), heap_(heap), types_(types), graph_(graph), regions_(memory.regions()) {
    for (const GcRegion& region : heap.regions) objects_.append(region.objects);
  }

  void add_handles() {
    using Kind = GcHandle::Kind;
    const std::vector<GcHandle> handles = read_gc_handles(memory_, heap_.handle_tables, heap_.is_server);
    if (handles.empty()) throw Undetermined{"the GC's table of handles was not found"};
    for (const GcHandle& handle : handles) {
      if (handle.kind == Kind::dependent) hidden_.values_by_key.emplace(handle.object, handle.value);
      if (handle.kind == Kind::weak_long) note_if_context(handle.object);
      if (handle.kind == Kind::pinned || handle.kind == Kind::async_pinned)
        graph_.roots.push_back({Source::pinned_handle, 0, handle.address, handle.object});
      if (handle.kind != Kind::strong && handle.kind != Kind::sized) continue;
      graph_.roots.push_back({Source::strong_handle, 0, handle.address, handle.object});
      strongly_held_.insert(handle.object);
    }
  }

  void add_finalizer_queues() {
    for (const Span queue : heap_.finalizer_queues) {
      memory_.for_each(SpanSet({queue}), [&](uint64_t address, std::span<const uint64_t> words) {
        add_words(Source::finalizer_queue, 0, address, words);
        return true;
      });
    }
  }

  // The runtime's lists of types are many and differ between versions, so its fields are searched for by their form.
  void add_static_fields() {
    std::vector<uint64_t> candidates;
    const SpanSet records = memory_of_records();
    uint64_t before = 0;
    memory_.for_each(records, [&](uint64_t address, std::span<const uint64_t> words) {
      for (size_t at = 0; at < words.size(); before = words[at++]) {
        if (RuntimeTypes::may_be_static_field(words[at]) && before % kWord == 0 && records.contains(before))
          candidates.push_back(address + (at - 1) * kWord);
      }
      return true;
    });
    std::set<std::pair<uint64_t, std::string>> seen;
    for (const uint64_t candidate : candidates) {
      std::optional<RuntimeTypes::StaticField> field = types_.static_field(candidate);
      if (field && seen.emplace(field->type, field->name).second) add_static_field(std::move(*field));
      memory_.let_others_work();
    }
  }

  void add_thread(const Thread& thread) {
    const auto number = static_cast<uint32_t>(graph_.stacks.size());
    GcGraph::Stack& stack = graph_.stacks.emplace_back(GcGraph::Stack{thread.tid});
    add_words(Source::stack, number, 0, thread.registers);
    // On a signal stack, nothing tells how much of the thread's own is in use.
    const Region* region = region_at(thread.stack_pointer != 0 ? thread.stack_pointer : thread.descriptor);
    if (region == nullptr) return;
    stack.is_main = region->name == "[stack]";
    const uint64_t start = std::max(region->span.start, thread.stack_pointer / kWord * kWord);
    const uint64_t end =
        region->span.contains(thread.descriptor) && thread.descriptor > start ? thread.descriptor : region->span.end;
    constexpr uint64_t kDeepestStack = 64 << 20;
    const std::vector<uint64_t> words = memory_.words(start, std::min(end - start, kDeepestStack) / kWord);
    add_words(Source::stack, number, start, words);
    stack.frames = follow_frame_pointers(start, words);
    add_thread_storage(thread);
  }

  HiddenReferences take_hidden() { return std::move(hidden_); }

 private:
  uint64_t word(uint64_t address) { return memory_.words(address, 1).front(); }

  const Region* region_at(uint64_t address) const {
    const auto region =
        std::ranges::upper_bound(regions_, address, {}, [](const Region& each) { return each.span.end; });
    return region != regions_.end() && region->span.contains(address) ? &*region : nullptr;
  }

  void add_words(Source source, uint32_t owner, uint64_t address, std::span<const uint64_t> words) {
    for (size_t at = 0; at < words.size(); ++at) {
      if (objects_.contains(words[at]))
        graph_.roots.push_back({source, owner, address == 0 ? 0 : address + at * kWord, words[at]});
    }
  }

  // The runtime has a weak handle to each context's LoaderAllocator object, whose scout knows the native one.
  void note_if_context(uint64_t object) {
    const uint64_t type = MethodTable::address_in(word(object));
    const auto [scout_offset, is_new] = scout_offsets_.try_emplace(type);
    if (is_new && types_.name(type) == "System.Reflection.LoaderAllocator") {
      for (const RuntimeTypes::Field& field : types_.instance_fields(type)) {
        if (field.name == "m_scout") scout_offset->second = field.offset;
      }
    }
    const uint64_t scout = scout_offset->second != 0 ? word(object + scout_offset->second) : 0;
    if (const uint64_t native = scout != 0 ? word(scout + kWord) : 0) hidden_.context_objects[native] = object;
  }

  // The loader heaps, and where those cannot be told apart, all the other anonymous memory but the GC heap.
  SpanSet memory_of_records() const {
    const bool has_own_file = std::ranges::any_of(regions_, is_runtimes_own_file);
    SpanSet mapped;
    for (const Region& region : regions_) {
      if (region.is_writable && (has_own_file ? is_runtimes_own_file(region) : region.is_anonymous()))
        mapped.append(region.span);
    }
    const Pages pages = memory_.pages(mapped - objects_ - heap_.reserved);
    return pages.anonymous | pages.shared | pages.swapped;
  }

  // Once a context is being unloaded, its static fields last only as long as something else keeps it.
  void add_static_field(RuntimeTypes::StaticField field) {
    const uint64_t context = types_.context_of(field.type, hidden_.context_objects);
    if (context != 0 && !strongly_held_.contains(context)) return;
    const uint64_t value = field.address != 0 ? word(field.address) : 0;
    if (field.address != 0 && (value == 0 || (field.is_reference && !objects_.contains(value)))) return;
    const auto number = static_cast<uint32_t>(graph_.statics.size());
    if (field.address == 0) thread_statics_.push_back(number);
    if (field.address != 0 && field.is_reference)
      graph_.roots.push_back({Source::static_field, number, field.address, value});
    graph_.statics.push_back(std::move(field));
  }

  // From .NET 9, the runtime keeps a reference in its native thread-local variables. Those lie beside the thread's
  // descriptor, or in a block that the descriptor's table of such blocks points to.
  void add_thread_storage(const Thread& thread) {
    constexpr uint64_t kStorageWords = 512;
    constexpr uint64_t kTableWords = 128;
#if defined(__x86_64__)
    const std::vector<uint64_t> tables{word(thread.descriptor + kWord)};
#else
    const std::vector<uint64_t> tables = memory_.words(thread.descriptor, kStorageWords);
#endif
    look_for_thread_statics(memory_.words(thread.descriptor - kStorageWords * kWord, kStorageWords));
    for (const uint64_t table : tables) {
      if (!jit::may_be_pointer(table)) continue;
      for (const uint64_t block : memory_.words(table, kTableWords)) {
        const bool may_be_block = block % kWord == 0 && region_at(block) != nullptr && !objects_.contains(block);
        if (may_be_block && searched_.insert(block).second)
          look_for_thread_statics(memory_.words(block, kStorageWords));
      }
    }
  }

  // A thread has an array with an array of fields for each type. The count before it includes two slots elsewhere.
  void look_for_thread_statics(std::span<const uint64_t> words) {
    for (size_t at = 1; at < words.size(); ++at) {
      const uint64_t array = words[at];
      if (!objects_.contains(array) || word(array + kWord) + 2 != static_cast<uint32_t>(words[at - 1])) continue;
      if (types_.name(MethodTable::address_in(word(array))) != "System.Object[]") continue;
      if (arrays_of_threads_.insert(array).second) add_thread_statics(array);
    }
  }

  void add_thread_statics(uint64_t array) {
    constexpr uint64_t kFirstElement = 16;
    const uint64_t length = word(array + kWord);
    graph_.roots.push_back({Source::thread_storage, 0, 0, array});
    for (const uint32_t number : thread_statics_) {
      const RuntimeTypes::StaticField& field = graph_.statics[number];
      const uint64_t fields = field.thread_slot < length ? word(array + kFirstElement + field.thread_slot * kWord) : 0;
      const uint64_t place = fields + field.thread_offset;
      if (fields != 0) add_words(Source::thread_static_field, number, place, memory_.words(place, 1));
    }
  }

  Memory& memory_;
  const GcHeap& heap_;
  RuntimeTypes& types_;
  GcGraph& graph_;
  const std::vector<Region> regions_;
  SpanSet objects_;
  HiddenReferences hidden_;
  std::set<uint64_t> strongly_held_;
  std::map<uint64_t, uint32_t> scout_offsets_;  // By type. 0 in any but LoaderAllocator.
  std::vector<uint32_t> thread_statics_;
  std::set<uint64_t> searched_;
  std::set<uint64_t> arrays_of_threads_;
};

}  // namespace

HiddenReferences read_gc_roots(Memory& memory, const GcHeap& heap, RuntimeTypes& types,
                               const std::vector<Thread>& threads, GcGraph& graph) {
  GcRootFinder finder(memory, heap, types, graph);
  finder.add_handles();
  finder.add_finalizer_queues();
  finder.add_static_fields();
  for (const Thread& thread : threads) finder.add_thread(thread);
  return finder.take_hidden();
}

}  // namespace tracelens::inspect
