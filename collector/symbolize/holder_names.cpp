#include "collector/symbolize/holder_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "collector/profile/holder_kinds.h"

namespace tracelens::symbolize {
namespace {

namespace kind = profile::holder_kind;
using profile::Holder;
using profile::StackId;

// "a", "a and b", or "a, b and others".
std::string list_names(const std::vector<std::string>& names, std::string_view joint, bool has_more = false) {
  if (names.size() == 1) return names[0];
  if (names.size() == 2 && !has_more) return fmt::format("{} {} {}", names[0], joint, names[1]);
  return fmt::format("{}, {} {} others", names[0], names[1], joint);
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::find(names, name) == names.end()) names.push_back(name);
}

using NewNames = std::map<std::string, std::vector<std::string>>;  // By old name.

// The name of a shared step lists those of its sharers. Each follows a space, and may have commas of its own.
std::string rename_sharers(const std::string& text, const NewNames& new_names) {
  std::vector<size_t> ends{text.size()};
  for (size_t at = text.size(); at-- > 0;) {
    if (text[at] == ',' || std::string_view(text).substr(at).starts_with(" and ")) ends.push_back(at);
  }
  std::string renamed;
  for (size_t at = 0; at < text.size();) {
    renamed += text[at++];
    if (renamed.back() != ' ') continue;
    for (const size_t end : ends) {
      const auto found = end > at ? new_names.find(text.substr(at, end - at)) : new_names.end();
      if (found == new_names.end()) continue;
      renamed += list_names(found->second, "or");
      at = end;
    }
  }
  return renamed;
}

// Moves each step that has offsets from under its module's unnamed roots to the variable or function that holds it.
class RootMover {
 public:
  RootMover(const std::vector<Holder>& rows, const std::map<uint32_t, RootNamer>& namers) : old_(rows) {
    for (size_t row = 0; row < old_.size(); ++row) {
      Holder& step = old_[row];
      const auto namer = step.module_index ? namers.find(*step.module_index) : namers.end();
      if (namer == namers.end() || !step.parent || old_[*step.parent].parent) continue;
      Holder& unnamed = old_[*step.parent];
      const std::optional<RootName> name = name_for(step, unnamed.kind, namer->second);
      if (!name) continue;
      names_[row] = *name;
      unnamed.bytes -= std::min(unnamed.bytes, step.bytes);
      unnamed.blocks -= std::min(unnamed.blocks, step.blocks);
      left_roots_.insert(*step.parent);
    }
    for (size_t row = 0; row < old_.size(); ++row) {
      if (old_[row].parent && !names_.contains(row)) left_roots_.erase(*old_[row].parent);
    }
  }

  std::vector<Holder> move() {
    std::vector<uint32_t> new_rows(old_.size());
    for (size_t row = 0; row < old_.size(); ++row) {
      Holder step = old_[row];
      if (left_roots_.contains(row) && step.blocks == 0) continue;
      if (const auto name = names_.find(row); name != names_.end()) {
        new_rows[row] = move_step(std::move(step), name->second);
        continue;
      }
      if (step.parent) step.parent = new_rows[*step.parent];
      new_rows[row] = add(std::move(step));
    }
    return std::move(rows_);
  }

 private:
  static std::optional<RootName> name_for(const Holder& step, const std::string& kind, const RootNamer& namer) {
    std::optional<RootName> joint;
    std::vector<std::string> names;
    for (const uint64_t offset : step.offsets) {
      const std::optional<RootName> name = namer(kind, offset);
      if (!name) return std::nullopt;
      add_once(names, name->name);
      if (!joint) joint = name;
      if (joint->member != name->member) joint->member.reset();
    }
    if (names.size() <= 1) return joint;
    return RootName{list_names(names, "and", step.offsets.size() == profile::kMostHolderOffsets)};
  }

  uint32_t add(Holder step) {
    rows_.push_back(std::move(step));
    return rows_.size() - 1;
  }

  // Returns the row that the step's children are to have as their parent.
  uint32_t move_step(Holder step, const RootName& name) {
    const std::string& kind = old_[*step.parent].kind;
    const auto [known, is_new] = roots_.try_emplace({kind, name.name, name.type}, rows_.size());
    if (is_new) add({.kind = kind, .name = name.name, .type = name.type});
    Holder& root = rows_[known->second];
    root.bytes += step.bytes;
    root.blocks += step.blocks;
    // The blocks of a variable that is itself a pointer or a container are its own.
    if (name.member && name.member->empty()) {
      if (root.frame == profile::FrameId::none) {
        root.frame = step.frame;
        root.stack = step.stack;
      }
      return known->second;
    }
    if (name.member) {
      step.kind = kind::kMember;
      step.name = *name.member;
      step.type = name.member_type;
    }
    step.parent = known->second;
    step.module_index.reset();
    step.offsets.clear();
    return add(std::move(step));
  }

  std::vector<Holder> old_;
  std::map<size_t, RootName> names_;  // By old row, as is
  std::set<size_t> left_roots_;       // this set of those that all their steps have left.
  std::vector<Holder> rows_;
  std::map<std::tuple<std::string, std::string, std::string>, uint32_t> roots_;
};

}  // namespace

HolderRenaming::HolderRenaming(profile::Profile& profile) : profile_(profile) {
  inspect::AllocatingFrames frames(profile);
  for (const profile::Process& process : profile.processes) {
    auto& names = old_names_.emplace_back();
    const profile::HeapSites& sites = process.heap_sites;
    for (size_t site = 0; site < sites.size() && !process.holders.empty(); ++site) {
      if (sites.unfreed_blocks[site] != 0)
        names[sites.stack[site]] = inspect::name_of_line(profile, frames[sites.stack[site]]);
    }
  }
}

// One unnamed instruction, as in a container's code, can turn out to serve several lines of the program.
void HolderRenaming::rename_sites(profile::Process& process, const std::map<StackId, std::string>& old_names,
                                  inspect::AllocatingFrames& frames) const {
  constexpr size_t kEnoughNames = 3;
  const auto site_name = [&](StackId stack) { return inspect::name_of_line(profile_, frames[stack]); };
  NewNames new_names;
  for (const auto& [stack, name] : old_names) {
    if (new_names[name].size() < kEnoughNames) add_once(new_names[name], site_name(stack));
  }
  for (Holder& step : process.holders) {
    if (step.stack != StackId::empty) step.frame = frames[step.stack];
    if (step.kind == kind::kShared) step.name = rename_sharers(step.name, new_names);
    const auto lines = new_names.find(step.name);
    const bool is_by_site = step.kind == kind::kSite || step.kind == kind::kLost || step.kind == kind::kCycle;
    if (!is_by_site || lines == new_names.end()) continue;
    // The line of the step's own stack is the one that it surely has.
    std::vector<std::string> names;
    if (step.stack != StackId::empty) names.push_back(site_name(step.stack));
    for (const std::string& line : lines->second) add_once(names, line);
    step.name = list_names(names, "or");
  }
}

void HolderRenaming::apply(const std::map<uint32_t, RootNamer>& roots) {
  inspect::AllocatingFrames frames(profile_);
  for (size_t number = 0; number < profile_.processes.size(); ++number) {
    profile::Process& process = profile_.processes[number];
    rename_sites(process, old_names_[number], frames);
    process.holders = RootMover(process.holders, roots).move();
  }
}

}  // namespace tracelens::symbolize
