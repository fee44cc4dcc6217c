#include "collector/inspect/holders/gc_holders.h"

#include <deque>

#include "collector/inspect/holders/gc_root_groups.h"
#include "collector/inspect/holders/gc_steps.h"
#include "collector/inspect/holders/native_owners.h"
#include "collector/profile/holder_kinds.h"

namespace tracelens::inspect {
namespace {

// A collection is one step with its arrays and nodes, and its elements are the next.
enum class TypeRole : uint8_t { plain, array, collection, part_of_collection };

TypeRole role_of_type(const GcGraph::Type& type) {
  if (!type.name.starts_with("System.Collections.")) return type.is_array ? TypeRole::array : TypeRole::plain;
  std::string outline;  // Without its arguments.
  int depth = 0;
  for (const char letter : type.name) {
    depth += letter == '<' ? 1 : 0;
    if (depth == 0) outline += letter;
    depth -= letter == '>' ? 1 : 0;
  }
  const auto marks = {"+", "Node", "Segment"};
  if (std::ranges::any_of(marks, [&](const char* mark) { return outline.find(mark) != std::string::npos; }))
    return TypeRole::part_of_collection;
  return type.is_array ? TypeRole::array : TypeRole::collection;
}

class GcTreeBuilder {
 public:
  GcTreeBuilder(const GcGraph& graph, std::optional<NativeHeap> native, profile::Profile& profile)
      : graph_(graph), objects_(graph.objects), native_(native), profile_(profile), live_(graph.types.size()) {
    for (const GcGraph::Type& type : graph.types) roles_.push_back(role_of_type(type));
    if (native) owners_.emplace(graph, native->graph, native->modules, profile);
  }

  void add_roots(std::vector<Group> groups) {
    std::map<uint64_t, std::vector<Group>> by_rank;
    for (Group& group : groups) by_rank[group.rank].push_back(std::move(group));
    const auto own_rank = static_cast<uint64_t>(GcRank::own_static);
    // Every way into what two fields share is taken first, so that no path from one of them leads there.
    for (Part& part : Splitter(objects_).split(Splitter::kWholeHeap, by_rank[own_rank])) {
      if (std::string_view(part.kind) != profile::holder_kind::kShared || part.is_crowd) continue;
      part.is_variable = true;
      enter(part);
    }
    for (auto& [rank, equals] : by_rank) {
      if (is_guessed(static_cast<GcRank>(rank))) keep_outermost(objects_, is_taken_, equals);
      for (const Group& group : equals) enter(group);
      follow_all();
      if (rank == own_rank) add_native_static_fields();
    }
  }

  void describe() {
    profile::Process& process = profile_.processes.front();
    for (uint32_t step = 1; step < steps_.size(); ++step) find_allocating_line(steps_[step]);
    for (const auto& [step, origin] : native_origins_) {
      steps_[step].row.frame = Origins::frame(origin.lines.key);
      steps_[step].row.stack = native_->origins.stack_of(origin.sample);
    }
    steps_.add_up();
    steps_.write(GcSteps::Heaps::both, process.gc_holders);
    steps_.write(GcSteps::Heaps::native, process.holders);
    if (owners_) {
      // Its blocks are a list, in which each would be a step below the one before.
      profile::Holder jit{std::nullopt, profile::holder_kind::kOther, "the JIT compiler's working memory"};
      owners_->take_jit_memory([&](uint32_t block) {
        jit.bytes += native_->graph.bytes_of(block);
        ++jit.blocks;
      });
      if (jit.blocks > 0) process.holders.push_back(std::move(jit));
      owners_->remove_taken();
    }

    std::map<std::string_view, profile::GcType> by_name;
    for (size_t type = 0; type < live_.size(); ++type) {
      if (live_[type].objects == 0) continue;
      profile::GcType& sum = by_name[graph_.types[type].name];
      sum = {graph_.types[type].name, sum.objects + live_[type].objects, sum.bytes + live_[type].bytes};
    }
    for (auto& [name, type] : by_name) process.gc_types.push_back(std::move(type));
    std::ranges::stable_sort(process.gc_types, std::greater(), &profile::GcType::bytes);
  }

 private:
  // A reference, as far as the choice of its target's step depends on it.
  struct Edge {
    uint32_t step;
    uint32_t source_type;
    uint32_t word;
    uint32_t target_type;

    bool operator==(const Edge&) const = default;
  };
  struct EdgeHash {
    size_t operator()(const Edge& edge) const {
      const AddressHash hash;
      return hash(hash(uint64_t{edge.step} << 32 | edge.word) + (uint64_t{edge.source_type} << 32 | edge.target_type));
    }
  };
  struct NativeOrigin {
    Majority<Origins::Id> lines;
    uint32_t sample = 0;  // A block from the line that leads.
  };

  uint32_t step_by_type(uint32_t parent, uint32_t type) {
    return steps_.child(parent, profile::holder_kind::kObjects, graph_.types[type].name, "", type);
  }

  // A field is one step with its object. A root with many references, such as a stack, has a step for each type.
  void enter(const Group& group) {
    if (group.entries.empty()) return;
    const uint32_t type = group.is_variable ? GcStep::kNoType : objects_.sites[group.entries.front().block];
    const uint32_t root = steps_.child(GcStep::kTop, group.kind, group.name, group.type, type);
    if (group.rank == static_cast<uint64_t>(GcRank::own_static)) steps_[root].is_own_field = true;
    for (const Entry entry : group.entries) {
      if (!is_taken_[entry.block])
        take(entry.block, group.is_variable ? step_by_type(root, objects_.sites[entry.block]) : root);
    }
  }

  void take(uint32_t object, uint32_t step) {
    is_taken_[object] = true;
    const uint64_t bytes = objects_.bytes_of(object);
    const uint32_t type = objects_.sites[object];
    GcStep& taker = steps_[step];
    taker.row.bytes += bytes;
    ++taker.row.blocks;
    taker.shape.add(track::ManagedOrigins::shape_of(graph_.types[type].address, bytes), bytes);
    live_[type].bytes += bytes;
    ++live_[type].objects;
    to_follow_.emplace_back(object, step);
  }

  void follow_all() {
    for (; !to_follow_.empty(); to_follow_.pop_front()) {
      const auto [object, step] = to_follow_.front();
      const uint32_t type = objects_.sites[object];
      for (const HeapGraph::Pointer pointer : objects_.pointers_of(object)) {
        if (is_taken_[pointer.target]) continue;
        const uint32_t word = roles_[type] == TypeRole::plain ? pointer.word : GcGraph::kNoField;
        const Edge edge{step, type, word, objects_.sites[pointer.target]};
        const auto known = steps_of_edges_.find(edge);
        take(pointer.target, known != steps_of_edges_.end() ? known->second : steps_of_edges_[edge] = step_of(edge));
      }
      if (!owners_) continue;
      for (const NativeOwners::Link& link : owners_->links_of(object)) {
        const std::string* field = field_at(type, link.word);
        take_native(link.block, step, profile::holder_kind::kMember, field != nullptr ? *field : "elements");
      }
    }
  }

  // A struct's references count under the field that has the struct.
  const std::string* field_at(uint32_t type, uint32_t word) const {
    const auto& fields = graph_.types[type].fields;
    const auto after = std::ranges::upper_bound(fields, word * kWord, {}, &jit::dotnet::RuntimeTypes::Field::offset);
    return after != fields.begin() ? &std::prev(after)->name : nullptr;
  }

  uint32_t step_of(const Edge& edge) {
    const TypeRole source = roles_[edge.source_type];
    const TypeRole target = roles_[edge.target_type];
    const bool is_in_collection = source == TypeRole::collection || source == TypeRole::part_of_collection;
    if (is_in_collection && target == TypeRole::part_of_collection) return edge.step;
    if (source == TypeRole::collection && target == TypeRole::array) return edge.step;
    // A linked list or a tree is one step too, also where its nodes keep their children in collections.
    constexpr int kLongestLoop = 3;
    // An ImmutableStack's tail is another.
    if (source == TypeRole::collection && edge.source_type == edge.target_type) return edge.step;
    uint32_t earlier = edge.step;
    for (int distance = 0; target == TypeRole::plain && distance < kLongestLoop && earlier != GcStep::kTop;
         ++distance) {
      if (steps_[earlier].type == edge.target_type) return earlier;
      earlier = *steps_[earlier].row.parent;
    }
    const std::string* field = field_at(edge.source_type, edge.word);
    if (field == nullptr) return step_by_type(edge.step, edge.target_type);
    return steps_.child(edge.step, profile::holder_kind::kMember, *field, graph_.types[edge.target_type].name,
                        edge.target_type);
  }

  void take_native(uint32_t first, uint32_t parent, const char* kind, const std::string& name) {
    std::optional<uint32_t> step;
    owners_->take(first, [&](uint32_t block) {
      if (!step) step = steps_.child(parent, kind, name, owners_->describe(block));
      const uint64_t bytes = native_->graph.bytes_of(block);
      steps_[*step].row.native_bytes += bytes;
      ++steps_[*step].row.native_blocks;
      NativeOrigin& origin = native_origins_[*step];
      origin.lines.add(native_->origins.of(block), bytes);
      if (origin.lines.key == native_->origins.of(block)) origin.sample = block;
    });
  }

  void add_native_static_fields() {
    for (const auto& field : graph_.statics) {
      if (const std::optional<uint32_t> block = owners_ ? owners_->block_behind(field.address) : std::nullopt)
        take_native(*block, GcStep::kTop, profile::holder_kind::kStatic, field.name);
    }
  }

  // The samples do not tell which objects live. But where the other lines have allocated too few objects of this type
  // and size to account for half of the step, most of it must be from the one that leads.
  void find_allocating_line(GcStep& step) {
    // One sample stands for about this much, so less cannot be told from chance.
    constexpr uint64_t kFewestBytes = 256 << 10;
    const auto* stacks = step.row.bytes >= kFewestBytes ? graph_.origins.find(step.shape.key) : nullptr;
    if (stacks == nullptr) return;
    std::map<profile::FrameId, std::pair<uint64_t, profile::StackId>> lines;
    uint64_t total = 0;
    for (const auto& [stack, bytes] : *stacks) {
      auto& line = lines[allocating_[stack]];
      line = {line.first + bytes, stack};
      total += bytes;
    }
    const auto best = std::ranges::max_element(lines, {}, [](const auto& line) { return line.second.first; });
    const uint64_t by_others = total - best->second.first;
    if (step.shape.lead < by_others + step.row.bytes / 2) return;
    if (best->second.first < step.row.bytes / 4) return;
    step.row.frame = best->first;
    step.row.stack = best->second.second;
  }

  const GcGraph& graph_;
  const HeapGraph& objects_;
  const std::optional<NativeHeap> native_;
  profile::Profile& profile_;
  AllocatingFrames allocating_{profile_};
  std::vector<profile::GcType> live_;  // By type.
  std::vector<TypeRole> roles_;        // Likewise.
  std::optional<NativeOwners> owners_;
  std::vector<bool> is_taken_ = std::vector<bool>(objects_.size());
  GcSteps steps_;
  std::deque<std::pair<uint32_t, uint32_t>> to_follow_;  // Objects, each with its step.
  tsl::robin_map<Edge, uint32_t, EdgeHash> steps_of_edges_;
  std::map<uint32_t, NativeOrigin> native_origins_;  // By step.
};

}  // namespace

void describe_gc_holders(GcGraph& graph, std::optional<NativeHeap> native, profile::Profile& profile) {
  profile::Process& process = profile.processes.front();
  process.gc_holders_unknown = graph.failure;
  if (!graph.failure.empty()) return;
  try {
    fence_off_singletons(graph);
    GcTreeBuilder builder(graph, native, profile);
    graph.objects.blocks = {};
    builder.add_roots(group_gc_roots(graph, process));
    builder.describe();
  } catch (const std::bad_alloc&) {
    process.gc_holders_unknown = "the collector had too little memory";
  }
  graph = {};
}

}  // namespace tracelens::inspect
