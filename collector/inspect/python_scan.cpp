#include "collector/inspect/python_scan.h"

#include <deque>

namespace tracelens::inspect {
namespace {

// Before an object may lie two layers of Python's debugging allocator, its dictionary, and the garbage collector's
// links. Each takes two words.
constexpr size_t kMostWordsBeforeObject = 8;
constexpr size_t kHeadWords = kMostWordsBeforeObject + 4;
// An extension may keep just the address of a string's or a buffer's contents, which start within this.
constexpr uint64_t kLongestObjectHeader = 128;

}  // namespace

template <class Wanted>
SpanSet PythonScan::spans_of(Wanted wanted) const {
  constexpr uint64_t kWorthSkipping = 8192;
  SpanSet spans;
  for (uint32_t number = 0; number < layout_.blocks.size(); ++number) {
    if (const Span part = wanted(number); part.bytes() != 0) spans.append(part, kWorthSkipping);
  }
  return spans & written_;
}

template <class Wanted, class Visit>
void PythonScan::for_each_head(Wanted wanted, Visit visit) {
  const BlockList& blocks = layout_.blocks;
  const auto head_of = [&](uint32_t number) {
    const Span block = blocks[number];
    const bool may_be_object = block.start % kWord == 0 && wanted(number);
    return Span{block.start, may_be_object ? std::min(block.end, block.start + kHeadWords * kWord) : block.start};
  };
  uint32_t number = 0;
  memory_.for_each(spans_of(head_of), [&](uint64_t address, Words words) {
    for (; number < blocks.size() && blocks.start(number) < address + words.size_bytes(); ++number) {
      const Span head = head_of(number);
      if (head.start < address || head.bytes() == 0) continue;
      const size_t first = (head.start - address) / kWord;
      const size_t count = head.bytes() / kWord;
      if (first + count <= words.size()) {
        visit(number, words.subspan(first, count));
      } else {
        visit(number, memory_.words(head.start, count));
      }
    }
    return true;
  });
}

PythonScan::PythonScan(Memory& memory, const Layout& layout, const SpanSet& written,
                       const std::optional<decode::PythonHeap>& python)
    : memory_(memory), layout_(layout), written_(python ? written : SpanSet()), python_(python) {
  if (python && !python->is_free_threaded) find_headers();
}

// Other data may look like an object, so it counts as one only if the next in its list links back to it.
void PythonScan::find_headers() {
  constexpr uint64_t kFlagBits = 3;
  struct Links {
    uint64_t address;
    uint64_t next;
    uint32_t previous;  // Its low half.
    uint32_t block;
  };
  std::deque<Links> all;
  const auto note = [&](uint32_t number, Words head) {
    const Span block = layout_.blocks[number];
    if (block.start >> 32 == 0 && block.bytes() > kLongestObjectHeader && head.size() >= 2) {
      const std::optional<Object> first = object_with_links(head.first(2), false);
      is_plain_object_.resize(number + 1);
      is_plain_object_[number] = first && type_at(head[1]) == Type::plain;
    }
    const std::optional<Object> object = object_with_links(head, true);
    if (!object) return;
    const size_t at = object->offset / kWord - 2;
    all.push_back({layout_.blocks.start(number) + at * kWord, head[at] & ~kFlagBits,
                   static_cast<uint32_t>(head[at + 1] & ~kFlagBits), number});
  };
  for_each_head([](uint32_t /*number*/) { return true; }, note);

  header_bytes_.resize(layout_.blocks.size());
  for (auto links = all.begin(); links != all.end(); ++links) {
    auto next = links + 1;
    if (next == all.end() || next->address != links->next) {
      next = std::ranges::lower_bound(all, links->next, {}, &Links::address);
    }
    const bool is_object = next != all.end() && next->address == links->next;
    const uint32_t back = is_object ? next->previous : load(links->next + kWord) & ~kFlagBits;
    if (back != static_cast<uint32_t>(links->address)) continue;
    header_bytes_[links->block] = links->address + 2 * kWord - layout_.blocks.start(links->block);
    if (links->block % 1024 == 0) memory_.let_others_work();
  }
}

std::function<bool(uint32_t, uint64_t)> PythonScan::test_for_numbers() const {
  if (is_plain_object_.empty()) return nullptr;
  return [this](uint32_t block, uint64_t offset) {
    return offset >= kLongestObjectHeader && block < is_plain_object_.size() && is_plain_object_[block];
  };
}

uint64_t PythonScan::load(uint64_t address) {
  return layout_.data.contains(address) ? memory_.words(address, 1).front() : 0;
}

PythonScan::Type PythonScan::type_at(uint64_t address) {
  constexpr int kMostMetaclasses = 4;
  constexpr uint64_t kFlagsAfterType = 160;
  constexpr uint64_t kHasGarbageCollection = 1 << 14;
  if (address % kWord != 0) return Type::none;
  if (const auto known = types_.find(address); known != types_.end()) return known->second;
  if (!layout_.data.contains(address)) return Type::none;
  const uint64_t type_offset = python_->is_free_threaded ? 3 * kWord : kWord;
  // The type of a type is `type`, or a metaclass, and either is marked as making types.
  constexpr uint64_t kMakesTypes = uint64_t{1} << 31;
  uint64_t metaclass = load(address + type_offset);
  const bool makes_types = (load(metaclass + type_offset + kFlagsAfterType) & kMakesTypes) != 0;
  for (int level = 0; makes_types && level < kMostMetaclasses && metaclass != python_->type_of_types; ++level) {
    metaclass = load(metaclass + type_offset);
  }
  if (!makes_types || metaclass != python_->type_of_types) return types_[address] = Type::none;
  const bool is_container = (load(address + type_offset + kFlagsAfterType) & kHasGarbageCollection) != 0;
  return types_[address] = is_container ? Type::container : Type::plain;
}

// An object starts with its count of references and its type.
std::optional<PythonScan::Object> PythonScan::object_with_links(Words head, bool only_tracked) {
  // More than any but a few objects have, and less than an address. That spares looking up what is no type.
  constexpr uint64_t kMostReferences = 1 << 22;
  for (size_t at = only_tracked ? 2 : 0; at <= kMostWordsBeforeObject && at + 2 <= head.size(); at += 2) {
    // From 3.14, the top 16 bits are flags.
    const uint64_t references = without_tag(head[at]);
    const bool is_immortal = python_->minor_version >= 12 && references >> 31 == 1;
    const bool is_linked = at >= 2 && head[at - 2] >= kMostReferences;
    if (references == 0 || (references >= kMostReferences && !is_immortal) || (only_tracked && !is_linked)) continue;
    const Type type = type_at(head[at + 1]);
    // Old words in a list's spare room can look like a container, but no list of the garbage collector's has them.
    const bool is_tracked = only_tracked && type == Type::container;
    if (only_tracked ? is_tracked : type != Type::none) return Object{at * kWord, references, is_tracked, is_immortal};
  }
  return std::nullopt;
}

// Without the GIL it has its owner, its flags with the owner's count, the count of other threads, and its type.
std::optional<PythonScan::Object> PythonScan::object_without_links(Words head) {
  constexpr uint64_t kTracked = uint64_t{1} << 24;
  constexpr uint64_t kNotCounted = uint64_t{64} << 24;  // The frames that use it hold no reference.
  for (size_t at = 0; at <= kMostWordsBeforeObject && at + 4 <= head.size(); at += 2) {
    if (type_at(head[at + 3]) == Type::none) continue;
    const uint64_t own = head[at + 1] >> 32;
    const uint64_t references = own + (static_cast<int64_t>(head[at + 2]) >> 2);
    return Object{at * kWord, references, (head[at + 1] & kTracked) != 0,
                  own == UINT32_MAX || (head[at + 1] & kNotCounted) != 0};
  }
  return std::nullopt;
}

void PythonScan::reach_what_is_not_lost(Reachability& graph) {
  if (!python_ || graph.has_reached_all()) return;
  const BlockList& blocks = layout_.blocks;
  const auto is_unreached = [&](uint32_t number) { return !graph.is_reached(number); };

  struct Container {
    uint64_t address;
    int64_t unexplained;  // References that no block out of reach holds.
  };
  tsl::robin_map<uint32_t, Container> containers;
  std::vector<uint32_t> immortal;
  for_each_head(is_unreached, [&](uint32_t number, Words head) {
    const std::optional<Object> object =
        python_->is_free_threaded ? object_without_links(head) : object_with_links(head, header_bytes_[number] != 0);
    if (object && object->is_immortal) {
      immortal.push_back(number);
    } else if (object && object->is_tracked) {
      containers[number] = {blocks.start(number) + object->offset, static_cast<int64_t>(object->references)};
    }
  });
  for (const uint32_t number : immortal) graph.reach(number);
  if (containers.empty()) return;

  using Reference = std::pair<uint32_t, uint32_t>;
  std::vector<Reference> references;  // From blocks to containers, in rising order of the first.
  const auto whole_if_unreached = [&](uint32_t number) { return is_unreached(number) ? blocks[number] : Span{}; };
  memory_.for_each(spans_of(whole_if_unreached), [&](uint64_t address, Words words) {
    for (size_t at = 0; at < words.size(); ++at) {
      // A frame's variables may have a tag in their lowest bits.
      const uint64_t target = words[at] & -kWord;
      const auto container = containers.find(graph.index().find(target));
      if (container == containers.end() || container->second.address != target) continue;
      const uint32_t source = graph.index().find(address + at * kWord);
      if (source == BlockIndex::kNone || !is_unreached(source)) continue;
      --container.value().unexplained;
      references.emplace_back(source, container->first);
    }
    return true;
  });

  // A lost reference keeps its object from the garbage collector, with all that the object holds.
  std::vector<bool> is_lost(blocks.size());
  std::vector<uint32_t> pending;
  const auto lose = [&](uint32_t number) {
    if (is_lost[number] || !is_unreached(number)) return;
    // With more pointers to it than references, the one that has led here may be stale.
    if (const auto held = containers.find(number); held != containers.end() && held->second.unexplained < 0) return;
    is_lost[number] = true;
    pending.push_back(number);
  };
  for (const auto& [number, container] : containers) {
    if (container.unexplained > 0) lose(number);
  }
  // So does one that is kept in other memory, to which nothing points.
  std::vector<bool> is_held(blocks.size());
  std::vector<bool> is_held_by_container(blocks.size());
  for (uint32_t number = 0; number < blocks.size(); ++number) {
    if (!is_unreached(number)) continue;
    const bool is_container = containers.contains(number);
    graph.for_each_target(number, [&](uint32_t target) {
      is_held[target] = true;
      if (is_container) is_held_by_container[target] = true;
    });
  }
  for (uint32_t number = 0; number < blocks.size(); ++number) {
    if (!is_held[number] && !containers.contains(number)) lose(number);
  }
  // Small blocks are not cleared, and their old pointers must not make garbage look lost. So a container is lost only
  // through a reference, and a part of one, such as a list's items, only through a container.
  while (!pending.empty()) {
    const uint32_t number = pending.back();
    pending.pop_back();
    for (auto each = std::ranges::lower_bound(references, Reference(number, 0));
         each != references.end() && each->first == number; ++each)
      lose(each->second);
    const bool is_container = containers.contains(number);
    graph.for_each_target(number, [&](uint32_t target) {
      if (!containers.contains(target) && (is_container || !is_held_by_container[target])) lose(target);
    });
  }
  for (const auto& [number, container] : containers) {
    if (!is_lost[number]) graph.reach(number);
  }
}

}  // namespace tracelens::inspect
