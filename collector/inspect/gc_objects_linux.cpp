// Space that a thread has been given for new objects is zero, but only once the thread has cleared it. Before that it
// holds the remains of older objects, and the last of those can seem to cover real ones. Such a mistake shows as a
// reference to no object's start, and the walk is then repeated with that start known.
#include "collector/inspect/gc_objects.h"

#include <bit>

#include "collector/inspect/block_index.h"
#include "collector/inspect/gc_object_layout.h"
#include "collector/inspect/word_reader.h"

namespace tracelens::inspect {
namespace {

// Until all objects are known, a reference is kept as its target's address and its place, in the room of a Pointer.
struct RawReference {
  static constexpr uint64_t kFarWord = (1 << 19) - 1;

  uint64_t target_word : 45;
  uint64_t word : 19;
};

// A SafeHandle is told by its fields. The lowest bit of its state says that it is closed.
uint32_t offset_of_handle_state(const GcGraph::Type& type) {
  const auto offset_of = [&](std::string_view name) {
    const auto field = std::ranges::find(type.fields, name, &jit::dotnet::RuntimeTypes::Field::name);
    return field != type.fields.end() ? field->offset : 0;
  };
  return offset_of("handle") != 0 && offset_of("_ownsHandle") != 0 ? offset_of("_state") : 0;
}

class ObjectWalk {
 public:
  ObjectWalk(Memory& memory, const GcHeap& heap, jit::dotnet::RuntimeTypes& types, const HiddenReferences& hidden,
             GcGraph& graph)
      : memory_(memory), heap_(heap), runtime_types_(types), hidden_(hidden), graph_(graph), objects_(graph.objects) {}

  void walk(uint64_t room) {
    objects_ = {};
    graph_.closed_handles.clear();
    room_ = room;
    for (const GcRegion& region : heap_.regions) walk_region(region.objects);
    objects_.first_pointer.add(objects_.pointers.size());
  }

  // Returns false if the walk has missed an object that is alive, and must be repeated.
  bool resolve_references() {
    const BlockIndex index(objects_.blocks);
    std::multimap<uint32_t, uint64_t> missed;  // By the object that refers to each.
    for (uint32_t source = 0; source < objects_.size(); ++source) {
      for (uint32_t at = objects_.first_pointer[source]; at < objects_.first_pointer[source + 1]; ++at) {
        const auto raw = std::bit_cast<RawReference>(objects_.pointers[at]);
        const uint64_t address = uint64_t{raw.target_word} * kWord;
        const std::optional<uint32_t> target = object_at(index, address);
        if (!target && !heap_.frozen.contains(address)) missed.emplace(source, address);
        objects_.pointers[at] = {target.value_or(source), static_cast<uint32_t>(raw.word), 0};
      }
      if (source % (1 << 16) == 0) memory_.let_others_work();
    }
    if (!learn_missed_starts(index, missed)) return false;
    resolve_roots(index);
    return true;
  }

 private:
  // Of the graph's columns, and of the work on it afterwards.
  static constexpr uint64_t kBytesPerObject = 40;

  struct KnownType {
    MethodTable table{};  // Zero if it is no type.
    uint32_t number = 0;
    ReferenceMap references;
    uint64_t context_object = 0;
    uint32_t state_offset = 0;  // In a SafeHandle.
  };

  static bool is_exact(const GcGraph::Root& root) {
    return root.source != GcGraph::Source::stack && root.source != GcGraph::Source::thread_storage;
  }

  const KnownType& type_at(uint64_t address) {
    const auto [entry, is_new] = types_.try_emplace(address);
    KnownType& type = entry.value();
    if (!is_new) return type;
    MethodTable table{};
    if (jit::may_be_pointer(address)) memory_.read(address, &table, sizeof table);
    if (table.is_gap()) type.table = table;
    if (table.is_gap() || !runtime_types_.is_type(address)) return type;
    type.table = table;
    type.number = graph_.types.size();
    if ((table.flags & MethodTable::kHasReferences) != 0) type.references = ReferenceMap(memory_, address);
    type.context_object = runtime_types_.context_of(address, hidden_.context_objects);
    std::string name = runtime_types_.name(address);
    const bool is_array = table.element_bytes() != 0 && name != "System.String";
    graph_.types.push_back({address, std::move(name), is_array, runtime_types_.instance_fields(address)});
    type.state_offset = offset_of_handle_state(graph_.types.back());
    return type;
  }

  void take_room(uint64_t bytes) {
    if (bytes > room_) throw Undetermined{"the objects would not fit the collector's budget. Raise --max-memory"};
    room_ -= bytes;
  }

  void add_reference(uint64_t target, uint64_t offset) {
    if (target == 0) return;
    take_room(sizeof(RawReference));
    const RawReference raw{target / kWord, std::min(offset / kWord, RawReference::kFarWord)};
    objects_.pointers.add(std::bit_cast<HeapGraph::Pointer>(raw));
  }

  void add_object(Span object, const KnownType& type, WordReader& words) {
    take_room(kBytesPerObject);
    if (type.state_offset != 0 && (words[object.start + type.state_offset] >> type.state_offset % kWord * 8 & 1) != 0)
      graph_.closed_handles.push_back(objects_.size());
    objects_.blocks.add(object);
    objects_.add_size(object.bytes());
    objects_.sites.add(type.number);
    objects_.first_pointer.add(objects_.pointers.size());
    type.references.for_each(object.bytes(),
                             [&](uint64_t offset) { add_reference(words[object.start + offset], offset); });
    add_reference(type.context_object, GcGraph::kNoField);
    for (; next_key_ != hidden_.values_by_key.end() && next_key_->first <= object.start; ++next_key_) {
      if (next_key_->first == object.start) add_reference(next_key_->second, GcGraph::kNoField);
    }
  }

  void walk_region(Span region) {
    constexpr uint64_t kPieceBytes = 64 << 10;
    WordReader words(memory_, kPieceBytes, region.end);
    next_key_ = hidden_.values_by_key.lower_bound(region.start);
    for (uint64_t start = region.start; start < region.end;) {
      const uint64_t first_word = words[start];
      if (first_word == 0) {
        start += kWord;
        continue;
      }
      const KnownType& type = type_at(MethodTable::address_in(first_word));
      const Span object{start, start + type.table.object_bytes(words[start + kWord])};
      const bool is_sound = object.bytes() >= MethodTable::kSmallestObject && object.end <= region.end;
      if (!is_sound || covers_known_start(object)) {
        start += kWord;
        continue;
      }
      if (!type.table.is_gap()) add_object(object, type, words);
      start = object.end;
    }
    memory_.let_others_work();
  }

  bool covers_known_start(Span object) const {
    if (known_starts_.empty()) return false;
    const auto next = known_starts_.upper_bound(object.start);
    return next != known_starts_.end() && *next < object.end;
  }

  std::optional<uint32_t> object_at(const BlockIndex& index, uint64_t address) const {
    const uint32_t object = index.find(address);
    const bool is_start = object != BlockIndex::kNone && objects_.blocks.start(object) == address;
    return is_start ? std::optional(object) : std::nullopt;
  }

  // Garbage may refer to anything, so only what exact roots lead to counts. Returns whether nothing was missed.
  bool learn_missed_starts(const BlockIndex& index, const std::multimap<uint32_t, uint64_t>& missed) {
    bool is_whole = true;
    const auto learn = [&](uint64_t address) {
      known_starts_.insert(address);
      is_whole = false;
    };
    std::vector<bool> is_alive(objects_.size());
    std::vector<uint32_t> to_follow;
    const auto reach = [&](uint32_t object) {
      if (!is_alive[object]) to_follow.push_back(object);
      is_alive[object] = true;
    };
    for (const GcGraph::Root& root : graph_.roots) {
      if (!is_exact(root) || heap_.frozen.contains(root.target)) continue;
      const std::optional<uint32_t> object = object_at(index, root.target);
      object ? reach(*object) : learn(root.target);
    }
    while (!missed.empty() && !to_follow.empty()) {
      const uint32_t object = to_follow.back();
      to_follow.pop_back();
      for (const HeapGraph::Pointer pointer : objects_.pointers_of(object)) reach(pointer.target);
    }
    for (const auto& [source, address] : missed) {
      if (is_alive[source]) learn(address);
    }
    return is_whole;
  }

  // A stack can point into the middle of an object, as a Span or a `ref` does.
  void resolve_roots(const BlockIndex& index) {
    for (GcGraph::Root& root : graph_.roots) {
      const std::optional<uint32_t> object = object_at(index, root.target);
      root.is_interior = !object && root.source == GcGraph::Source::stack;
      root.target = root.is_interior ? index.find(root.target) : object.value_or(BlockIndex::kNone);
    }
    std::erase_if(graph_.roots, [](const GcGraph::Root& root) { return root.target == BlockIndex::kNone; });
  }

  Memory& memory_;
  const GcHeap& heap_;
  jit::dotnet::RuntimeTypes& runtime_types_;
  const HiddenReferences& hidden_;
  GcGraph& graph_;
  HeapGraph& objects_;
  tsl::robin_map<uint64_t, KnownType, AddressHash> types_;
  std::set<uint64_t> known_starts_;
  std::multimap<uint64_t, uint64_t>::const_iterator next_key_;
  uint64_t room_ = 0;
};

}  // namespace

void read_gc_objects(Memory& memory, const GcHeap& heap, jit::dotnet::RuntimeTypes& types,
                     const HiddenReferences& hidden, uint64_t room, GcGraph& graph) {
  constexpr int kMostWalks = 4;
  ObjectWalk walk(memory, heap, types, hidden, graph);
  for (int round = 0; round < kMostWalks; ++round) {
    walk.walk(room);
    if (walk.resolve_references()) return;
  }
  throw Undetermined{"some references led to no object, as when the GC heap is being changed. Take another snapshot"};
}

}  // namespace tracelens::inspect
