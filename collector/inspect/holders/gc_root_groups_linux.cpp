#include "collector/inspect/holders/gc_root_groups.h"

#include "collector/profile/holder_kinds.h"
#include "collector/symbols/dotnet/runtime.h"

namespace tracelens::inspect {
namespace {

class GcRootNamer {
 public:
  GcRootNamer(const GcGraph& graph, const profile::Process& process) : graph_(graph), process_(process) {}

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
        return of_many(kinds::kStack, name_in_stack(root),
                       graph_.stacks[root.owner].is_main ? GcRank::main_stack : GcRank::other_stack);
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

  // The application's method whose frame has the reference, or that called the code whose frame has it.
  std::string name_in_stack(const GcGraph::Root& root) {
    const GcGraph::Stack& stack = graph_.stacks[root.owner];
    auto frame = std::ranges::upper_bound(stack.frames, root.place, {}, &GcGraph::Stack::Frame::end);
    for (; frame != stack.frames.end(); ++frame) {
      if (const std::string& method = own_method_at(frame->return_address); !method.empty()) return method;
    }
    if (stack.is_main) return "the main thread";
    const auto thread = std::ranges::find(process_.threads, stack.tid, &profile::Thread::tid);
    return thread != process_.threads.end() ? "thread " + thread->name : "other threads";
  }

  const std::string& own_method_at(uint64_t return_address) {
    const auto [known, is_new] = methods_.try_emplace(return_address);
    const std::optional<symbols::Symbol> symbol = is_new ? graph_.runtime->resolve(return_address - 1) : std::nullopt;
    if (symbol && symbol->origin == profile::Origin::application) known->second = symbol->function;
    return known->second;
  }

  const GcGraph& graph_;
  const profile::Process& process_;
  std::map<uint64_t, std::string> methods_;
};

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
