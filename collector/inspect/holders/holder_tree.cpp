#include "collector/inspect/holders/holder_tree.h"

#include <tsl/robin_set.h>

#include <deque>

#include "collector/inspect/holders/unheld.h"
#include "collector/inspect/holders/unnamed_roots.h"
#include "collector/profile/holder_kinds.h"

namespace tracelens::inspect {
namespace {

constexpr size_t kMostSteps = 4000;
constexpr size_t kMostRoots = 500;
constexpr size_t kMostChildren = 50;
constexpr size_t kDeepestStep = 24;
static_assert(kDeepestStep < profile::kDeepestHolder);

using OriginSet = tsl::robin_set<Origins::Id, AddressHash>;

// Works out one step: its own blocks, and the groups of pointers that leave them.
class Opening {
 public:
  Opening(const HeapGraph& graph, Splitter& splitter, Links& links, const Origins& origins, Part& part,
          std::optional<Origins::Id> parent_origin)
      : graph_(graph),
        splitter_(splitter),
        links_(links),
        origins_(origins),
        label_(part.label),
        part_blocks_(part.blocks) {
    // A list whose nodes alternate between two origins is still one step.
    if (parent_origin) run_.insert(*parent_origin);
    for (size_t at = 0; at < part.entries.size(); ++at) {
      if (at + kAhead < part.entries.size()) prefetch(part.entries[at + kAhead].block);
      const Entry entry = part.entries[at];
      const symbols::Member* member = links_[entry].member;
      const bool is_own = !part.is_variable || (member != nullptr && member->path.empty());
      if (is_own && splitter_.has(label_, entry.block)) run_.insert(origins_.of(entry.block));
      is_own ? take(entry) : pass_on(entry, member);
    }
    part.entries = std::vector<Entry>();
    follow_all();
    for (Group& group : groups_)
      std::erase_if(group.entries, [&](Entry entry) { return !splitter_.has(label_, entry.block); });
    std::erase_if(groups_, [](const Group& group) { return group.entries.empty(); });
  }

  struct Share {
    uint64_t bytes = 0;
    uint32_t sample = 0;  // One of the blocks.
  };

  uint64_t own_bytes() const { return own_bytes_; }
  uint64_t own_blocks() const { return own_blocks_; }
  std::vector<Group> take_groups() { return std::move(groups_); }
  // A block of the origin that has most of the own bytes.
  std::optional<uint32_t> sample() const {
    const auto most = std::ranges::max_element(shares_, {}, [](const auto& share) { return share.second.bytes; });
    return most != shares_.end() ? std::optional(most->second.sample) : std::nullopt;
  }

 private:
  static constexpr size_t kAhead = 16;

  // An object, or an array of them, in a block.
  struct View {
    symbols::DataType* type = nullptr;
    uint64_t offset = 0;
    bool is_array = false;

    const symbols::Member* member_at(uint32_t word) const {
      if (type == nullptr || type->bytes() == 0 || word * kWord < offset) return nullptr;
      if (word == HeapGraph::kFarWord && !(is_array && type->bytes() == kWord)) return nullptr;
      const uint64_t at = word * kWord - offset;
      return type->member_at(is_array ? at % type->bytes() : at);
    }
  };

  // An object that needs more alignment than usual lies further from its counts.
  static bool fits(const DynamicType& dynamic, uint64_t block_bytes) {
    const uint64_t end = dynamic.offset + dynamic.type->bytes();
    return end <= block_bytes && (dynamic.offset == 0 || block_bytes - end < kWord);
  }

  View view_of(Entry entry) const {
    const Links::Link link = links_[entry];
    View view;
    if (link.member != nullptr && link.offset != HeapGraph::kFarOffset)
      view = {link.member->pointee, link.offset, link.member->points_to_array};
    const DynamicType& dynamic = origins_.type(origins_.of(entry.block));
    const bool is_known = dynamic.type != nullptr && fits(dynamic, graph_.bytes_of(entry.block));
    return is_known && !view.is_array ? View{dynamic.type, dynamic.offset} : view;
  }

  void take(Entry entry) {
    if (!splitter_.has(label_, entry.block)) return;
    splitter_.remove(entry.block);
    if (!graph_.pointers_of(entry.block).empty()) to_follow_.push_back(entry);
    if (graph_.sites[entry.block] == HeapGraph::kUnrecorded) return;
    own_bytes_ += graph_.bytes_of(entry.block);
    ++own_blocks_;
    shares_.try_emplace(origins_.of(entry.block), Share{0, entry.block}).first.value().bytes +=
        graph_.bytes_of(entry.block);
  }

  void prefetch(uint32_t block) const {
    splitter_.prefetch(block);
    track::prefetch(&graph_.first_pointer[block]);
    track::prefetch(&graph_.sizes[block]);
    track::prefetch(&graph_.sites[block]);
    track::prefetch(&graph_.vtable_of[block]);
  }

  // Each block waits for memory three times in a row. These waits overlap with the work on the blocks before it.
  void follow_all() {
    for (; !to_follow_.empty(); to_follow_.pop_front()) {
      if (3 * kAhead < to_follow_.size()) {
        prefetch(to_follow_[3 * kAhead].block);
        track::prefetch(graph_.pointers_of(to_follow_[2 * kAhead].block).data());
        const auto next = graph_.pointers_of(to_follow_[kAhead].block);
        for (const HeapGraph::Pointer pointer : next.first(std::min(next.size(), kAhead))) prefetch(pointer.target);
      }
      follow(to_follow_.front());
    }
  }

  void follow(Entry source) {
    const View view = view_of(source);
    const auto pointers = graph_.pointers_of(source.block);
    for (size_t at = 0; at < pointers.size(); ++at) {
      if (at + kAhead < pointers.size()) prefetch(pointers[at + kAhead].target);
      const HeapGraph::Pointer pointer = pointers[at];
      if (!splitter_.has(label_, pointer.target)) continue;
      const symbols::Member* member = view.member_at(pointer.word);
      const Entry entry = links_.entry(pointer.target, pointer.offset, member);
      is_same_container(view, member, origins_.of(pointer.target)) ? take(entry) : pass_on(entry, member);
    }
  }

  bool is_same_container(const View& source, const symbols::Member* member, Origins::Id target) const {
    if (member != nullptr && member->is_weak) return false;
    if (member != nullptr && (member->pointee == source.type || member->leads_to_own_part)) return true;
    if (member != nullptr && !member->path.empty()) return false;
    return run_.contains(target) || origins_.type(target).is_reference_count;
  }

  void pass_on(Entry entry, const symbols::Member* member) {
    if (!splitter_.has(label_, entry.block)) return;
    const bool is_named = member != nullptr && !member->path.empty();
    const uint64_t rank = member != nullptr && member->is_weak ? 1 : 0;
    const Origins::Id origin = origins_.of(entry.block);
    const size_t place = is_named ? by_path_.try_emplace(member->path, groups_.size()).first->second
                                  : by_origin_.try_emplace(origin << 1 | rank, groups_.size()).first->second;
    if (place == groups_.size() && is_named) {
      groups_.push_back({profile::holder_kind::kMember, member->path, member->type, rank});
    } else if (place == groups_.size()) {
      groups_.push_back({profile::holder_kind::kSite, origins_.name(origin), origins_.type(origin).name, rank});
    }
    std::vector<Entry>& entries = groups_[place].entries;
    // Room that is never written takes no memory, while growing by steps has two copies at once.
    if (entries.size() == entries.capacity() && entries.size() > part_blocks_ / 16) entries.reserve(part_blocks_);
    entries.push_back(entry);
  }

  const HeapGraph& graph_;
  Splitter& splitter_;
  Links& links_;
  const Origins& origins_;
  const uint32_t label_;
  const uint64_t part_blocks_;
  OriginSet run_;  // Where no type tells, a block of one of these origins belongs to the same container.
  std::deque<Entry> to_follow_;
  std::vector<Group> groups_;
  tsl::robin_map<std::string_view, size_t> by_path_;
  tsl::robin_map<Origins::Id, size_t, AddressHash> by_origin_;
  tsl::robin_map<Origins::Id, Share, AddressHash> shares_;
  uint64_t own_bytes_ = 0;
  uint64_t own_blocks_ = 0;
};

class TreeBuilder {
 public:
  TreeBuilder(const HeapGraph& graph, Links& links, const Origins& origins)
      : graph_(graph), links_(links), origins_(origins), splitter_(graph) {}

  std::vector<profile::Holder> build(std::vector<Group> roots) {
    std::vector<Part> parts = splitter_.split(Splitter::kWholeHeap, std::move(roots));
    for (Part& part : splitter_.split(Splitter::kWholeHeap, group_unheld_blocks(graph_, splitter_, origins_)))
      parts.push_back(std::move(part));
    add_steps(std::move(parts), kMostRoots, {});
    while (!waiting_.empty() && rows_.size() < kMostSteps) {
      Waiting step = std::move(waiting_.extract(waiting_.begin()).mapped());
      open(step);
    }
    return std::move(rows_);
  }

 private:
  struct Place {
    std::optional<uint32_t> parent;
    std::optional<Origins::Id> parent_origin;
    size_t depth = 0;
    std::shared_ptr<UnnamedRoots> unnamed;  // The parent's.
  };
  struct Waiting {
    Part part;
    uint32_t row;
    Place place;
  };

  void add_steps(std::vector<Part> parts, size_t limit, const Place& place) {
    for (Part& part : std::exchange(parts, {})) {
      if (part.is_mixed) {
        std::ranges::move(splitter_.split_mixed(std::move(part)), std::back_inserter(parts));
      } else {
        parts.push_back(std::move(part));
      }
    }
    std::ranges::stable_sort(parts, std::greater(), &Part::bytes);
    profile::Holder rest{place.parent, profile::holder_kind::kRest, "smaller holders"};
    std::map<uint32_t, uint32_t> row_of_label;
    for (size_t at = 0; at < parts.size(); ++at) {
      Part& part = parts[at];
      if (at >= limit) {
        rest.bytes += part.bytes;
        rest.blocks += part.blocks;
        continue;
      }
      const auto row = static_cast<uint32_t>(rows_.size());
      rows_.push_back({place.parent, part.kind, part.name, part.type, part.bytes, part.blocks});
      row_of_label[part.label] = row;
      if (place.depth < kDeepestStep) waiting_.emplace(rows_.back().bytes, Waiting{std::move(part), row, place});
    }
    if (place.unnamed) place.unnamed->describe(splitter_, row_of_label, rows_);
    if (rest.blocks > 0) rows_.push_back(std::move(rest));
  }

  void open(Waiting& step) {
    Part& part = step.part;
    if (!part.nearest.empty()) {
      std::vector<Part> parts = splitter_.split_shared(std::move(step.part));
      // If they all point to the same blocks, none is nearer than another.
      if (parts.size() != 1 || std::string_view(parts.front().kind) != profile::holder_kind::kShared)
        return add_steps(std::move(parts), kMostChildren, {step.row, step.place.parent_origin, step.place.depth + 1});
      step.part = std::move(parts.front());
    }
    Opening opening(graph_, splitter_, links_, origins_, part, step.place.parent_origin);
    Place below{step.row, std::nullopt, step.place.depth + 1, part.unnamed};
    if (const std::optional<uint32_t> sample = opening.sample()) {
      below.parent_origin = origins_.of(*sample);
      rows_[step.row].frame = Origins::frame(*below.parent_origin);
      rows_[step.row].stack = origins_.stack_of(*sample);
    }
    std::vector<Group> groups = opening.take_groups();
    if (groups.size() != 1) return add_steps(splitter_.split(part.label, std::move(groups)), kMostChildren, below);
    // It has all that is left, so there is no need to look.
    std::vector<Part> only;
    only.push_back(
        {std::move(groups.front()), part.label, part.bytes - opening.own_bytes(), part.blocks - opening.own_blocks()});
    if (only.front().blocks > 0) add_steps(std::move(only), kMostChildren, below);
  }

  const HeapGraph& graph_;
  Links& links_;
  const Origins& origins_;
  Splitter splitter_;
  std::multimap<uint64_t, Waiting, std::greater<>> waiting_;
  std::vector<profile::Holder> rows_;
};

}  // namespace

std::vector<profile::Holder> build_holder_tree(const HeapGraph& graph, std::vector<Group> roots, Links& links,
                                               const Origins& origins) {
  return TreeBuilder(graph, links, origins).build(std::move(roots));
}

}  // namespace tracelens::inspect
