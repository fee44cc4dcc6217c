#include "viewer/diff/suspects.h"

#include "collector/profile/holder_kinds.h"
#include "collector/profile/jit_memory.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

uint64_t growth(uint64_t before, uint64_t after) { return after - std::min(before, after); }

class SuspectFinder {
 public:
  // Follows growth down to where objects multiply. The last field of the application on the way there is to blame.
  void add_steps(const HolderStep& step, const HolderStep* parent, const HolderStep* field, std::string field_name) {
    if (step.now.bytes <= step.before.bytes) return;
    if (std::string name = own_field_name(step, parent); !name.empty()) {
      field = &step;
      field_name = std::move(name);
    }
    if (multiplies(step))
      return field != nullptr ? blame(*field, field_name, step.before, step.now) : add_allocating_lines(step);
    if (field == &step) blame(step, field_name, step.own(&HolderStep::before), step.own());
    for (const HolderStep& child : step.children) add_steps(child, &step, field, field_name);
  }

  void add_sites(const Query& query, Amounts Change::*side) {
    const Profile& profile = query.profile();
    for (const HeapSite& site : query.heap_sites(query.processes())) {
      if (site.unfreed_blocks == 0) continue;
      if (profile::is_jit_working_memory(profile, site.stack, site.unfreed_bytes / site.unfreed_blocks)) continue;
      if (Suspect* suspect = own_line(profile, query.leads()[site.stack])) (lines_[suspect].*side).heap += site;
    }
    for (const ThreadStackSite& site : query.thread_stacks(query.processes())) {
      if (Suspect* suspect = own_line(profile, query.leads()[site.stack])) (lines_[suspect].*side).stacks += site;
    }
  }

  std::vector<Suspect> finish(bool knows_stacks, uint64_t grown_bytes) {
    for (const auto& [suspect, line] : lines_) {
      suspect->native_bytes = growth(line.before[kUnfreed], line.after[kUnfreed]);
      if (knows_stacks) suspect->stack_bytes = growth(line.before[kThreadStacks], line.after[kThreadStacks]);
    }
    std::vector<Suspect> suspects;
    for (const auto& [key, suspect] : found_) suspects.push_back(suspect);
    std::ranges::stable_sort(suspects, std::greater(), &Suspect::bytes);
    const uint64_t least = std::max(grown_bytes, suspects.empty() ? 0 : suspects.front().bytes()) / 100;
    std::erase_if(suspects, [&](const Suspect& suspect) { return suspect.bytes() <= least; });
    return suspects;
  }

 private:
  static std::string own_field_name(const HolderStep& step, const HolderStep* parent) {
    namespace kind = profile::holder_kind;
    const profile::Holder& row = *step.row;
    if (parent == nullptr) {
      const bool is_field = row.kind == kind::kStatic || row.kind == kind::kThreadLocal || row.kind == kind::kShared;
      return is_field && !is_frameworks(row.name) ? row.name : "";
    }
    const std::string& owner = parent->row->kind == kind::kObjects ? parent->row->name : parent->row->type;
    return row.kind == kind::kMember && !owner.empty() && !is_frameworks(owner) ? owner + '.' + row.name : "";
  }

  // A step on the way to a leak can gain a few objects by chance.
  static bool multiplies(const HolderStep& step) {
    const uint64_t all = growth(step.before.count(), step.now.count());
    const uint64_t own = growth(step.own(&HolderStep::before).count(), step.own().count());
    const uint64_t own_bytes = growth(step.own(&HolderStep::before).bytes, step.own().bytes);
    constexpr uint64_t kFew = 4;
    return step.children.empty() || own_bytes >= step.change() / 2 || (own > kFew && own >= all / 1000);
  }

  void blame(const HolderStep& field, const std::string& name, const Retained& before, const Retained& now) {
    Suspect& suspect = find({.name = name, .is_field = true, .type = field.row->type});
    suspect.object_bytes += growth(before.own_heap_bytes(), now.own_heap_bytes());
    suspect.native_bytes += growth(before.native_bytes, now.native_bytes);
  }

  void add_allocating_lines(const HolderStep& step) {
    // The heap's own sites tell of native blocks.
    const uint64_t bytes = growth(step.own(&HolderStep::before).own_heap_bytes(), step.own().own_heap_bytes());
    if (Suspect* suspect = bytes > 0 ? own_line(*step.profile, step.row->frame) : nullptr)
      suspect->object_bytes += bytes;
    for (const HolderStep& child : step.children) add_allocating_lines(child);
  }

  Suspect* own_line(const Profile& profile, FrameId id) {
    const Frame& frame = profile[id];
    if (!frame.managed || frame.origin != profile::Origin::application) return nullptr;
    return &find({.name = profile[frame.function], .file = profile[frame.file], .line = frame.line});
  }

  Suspect& find(const Suspect& key) { return found_.try_emplace({key.name, key.file, key.line}, key).first->second; }

  std::map<std::tuple<std::string, std::string, uint32_t>, Suspect> found_;
  std::map<Suspect*, Change> lines_;
};

}  // namespace

std::vector<Suspect> find_suspects(const Diff& diff, const HolderStep& objects) {
  SuspectFinder finder;
  for (const HolderStep& root : objects.children) finder.add_steps(root, nullptr, nullptr, "");
  finder.add_sites(diff.old_query(), &Change::before);
  finder.add_sites(diff.new_query(), &Change::after);
  return finder.finish(diff.knows(kThreadStacks), growth(objects.before.bytes, objects.now.bytes));
}

}  // namespace tracelens::viewer
