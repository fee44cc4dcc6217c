#include "collector/inspect/holders/gc_root_groups.h"

#include "collector/profile/holder_kinds.h"
#include "collector/symbols/dotnet/runtime.h"

namespace tracelens::inspect {
namespace {

class GcRootNamer {
 public:
  GcRootNamer(const GcGraph& graph, const profile::Process& process)
      : graph_(graph), process_(process), instances_(graph.types.size()) {
    for (uint32_t object = 0; object < graph.objects.size(); ++object) ++instances_[graph.objects.sites[object]];
  }

  Group group_of(const GcGraph::Root& root) {
    namespace kinds = profile::holder_kind;
    using enum GcGraph::Source;
    switch (root.source) {
      case static_field:
        return of_field(root, kinds::kStatic, GcRank::own_static, GcRank::other_static);
      case thread_static_field:
        return of_field(root, kinds::kThreadLocal, GcRank::own_thread_static, GcRank::other_thread_static);
      case strong_handle:
        return of_many(kinds::kHandle, "strong handles", GcRank::strong_handle);
      case pinned_handle:
        return of_many(kinds::kHandle, "pinned handles", GcRank::pinned_handle);
      case thread_storage:
        return of_many(kinds::kOther, "other thread-static fields", GcRank::thread_storage);
      case stack:
        return of_many(kinds::kStack, name_in_stack(root), rank_in_stack(root));
      case finalizer_queue:
        break;
    }
    return of_many(kinds::kOther, "waiting for their finalizers", GcRank::finalizer_queue);
  }

 private:
  static Group of_many(const char* kind, std::string name, GcRank rank) {
    return {kind, std::move(name), "", static_cast<uint64_t>(rank), true};
  }

  Group of_field(const GcGraph::Root& root, const char* kind, GcRank own, GcRank other) const {
    const auto& field = graph_.statics[root.owner];
    const bool is_own = graph_.runtime->dotnet()->origin_of(field.assembly) == profile::Origin::application;
    const std::string& type = graph_.types[graph_.objects.sites[root.target]].name;
    return {kind, field.name, type, static_cast<uint64_t>(is_own ? own : other)};
  }

  auto frame_of(const GcGraph::Root& root) const {
    return std::ranges::upper_bound(graph_.stacks[root.owner].frames, root.place, {}, &GcGraph::Stack::Frame::end);
  }

  GcRank rank_in_stack(const GcGraph::Root& root) {
    if (root.is_interior) return GcRank::stack_interior;
    const GcGraph::Stack& stack = graph_.stacks[root.owner];
    if (!stack.is_main || instances_[graph_.objects.sites[root.target]] != 1) return GcRank::other_stack;
    const auto frame = frame_of(root);
    const bool is_in_method = frame != stack.frames.end() && symbol_at(frame->return_address).managed;
    return is_in_method ? GcRank::main_stack : GcRank::other_stack;
  }

  // The application's method whose frame has the reference, or that called the code whose frame has it.
  std::string name_in_stack(const GcGraph::Root& root) {
    const GcGraph::Stack& stack = graph_.stacks[root.owner];
    for (auto frame = frame_of(root); frame != stack.frames.end(); ++frame) {
      const symbols::Symbol& symbol = symbol_at(frame->return_address);
      if (symbol.managed && symbol.origin == profile::Origin::application) return symbol.function;
    }
    if (stack.is_main) return "the main thread";
    const auto thread = std::ranges::find(process_.threads, stack.tid, &profile::Thread::tid);
    return thread != process_.threads.end() ? "thread " + thread->name : "other threads";
  }

  const symbols::Symbol& symbol_at(uint64_t return_address) {
    const auto [known, is_new] = symbols_.try_emplace(return_address);
    if (is_new) known->second = graph_.runtime->resolve(return_address - 1).value_or(symbols::Symbol{});
    return known->second;
  }

  const GcGraph& graph_;
  const profile::Process& process_;
  std::vector<uint32_t> instances_;  // By type.
  std::map<uint64_t, symbols::Symbol> symbols_;
};

void mark_reached(const HeapGraph& objects, uint32_t first, std::vector<bool>& is_reached) {
  is_reached[first] = true;
  for (std::vector<uint32_t> to_follow{first}; !to_follow.empty();) {
    const uint32_t object = to_follow.back();
    to_follow.pop_back();
    for (const HeapGraph::Pointer pointer : objects.pointers_of(object)) {
      if (!is_reached[pointer.target]) to_follow.push_back(pointer.target);
      is_reached[pointer.target] = true;
    }
  }
}

}  // namespace

std::vector<Group> group_gc_roots(const GcGraph& graph, const profile::Process& process) {
  GcRootNamer namer(graph, process);
  std::map<std::tuple<uint64_t, std::string, std::string>, Group> sorted;
  for (const GcGraph::Root& root : graph.roots) {
    const Group group = namer.group_of(root);
    sorted.try_emplace({group.rank, group.name, group.type}, group)
        .first->second.entries.push_back({static_cast<uint32_t>(root.target), 0, 0});
  }
  std::vector<Group> groups;
  groups.reserve(sorted.size());
  for (auto& [key, group] : sorted) groups.push_back(std::move(group));
  return groups;
}

// An entry that the earlier ones do not reach can only be covered by a later one, which the second pass finds.
void keep_outermost(const HeapGraph& objects, const std::vector<bool>& is_taken, std::vector<Group>& groups) {
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<bool> is_reached = is_taken;
    for (Group& group : groups) {
      std::vector<Entry> kept;
      for (const Entry entry : group.entries) {
        if (is_reached[entry.block]) continue;
        kept.push_back(entry);
        mark_reached(objects, entry.block, is_reached);
      }
      group.entries.assign(kept.rbegin(), kept.rend());
    }
    std::ranges::reverse(groups);
  }
}

void fence_off_singletons(GcGraph& graph) {
  HeapGraph& objects = graph.objects;
  std::vector<bool> is_singleton(objects.size());
  std::vector<bool> is_array_of_them(objects.size());
  const auto mark = [&](uint32_t object) {
    const std::string& type = graph.types[objects.sites[object]].name;
    is_singleton[object] = type.starts_with("System.") || type.starts_with("Microsoft.");
  };
  for (const GcGraph::Root& root : graph.roots) {
    if (root.source != GcGraph::Source::static_field) continue;
    if (graph.runtime->dotnet()->origin_of(graph.statics[root.owner].assembly) != profile::Origin::runtime) continue;
    mark(root.target);
    if (!graph.types[objects.sites[root.target]].is_array) continue;
    is_array_of_them[root.target] = true;
    for (const HeapGraph::Pointer pointer : objects.pointers_of(root.target)) mark(pointer.target);
  }
  for (uint32_t source = 0; source < objects.size(); ++source) {
    if (is_array_of_them[source]) continue;
    for (uint32_t at = objects.first_pointer[source]; at < objects.first_pointer[source + 1]; ++at) {
      if (is_singleton[objects.pointers[at].target]) objects.pointers[at].target = source;
    }
  }
}

}  // namespace tracelens::inspect
