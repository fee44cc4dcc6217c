#include "viewer/query/callers.h"

#include <algorithm>
#include <map>

#include "collector/profile/groups.h"

namespace tracelens::viewer {
namespace {

// A frame of a stack, which can move on to its caller.
class FrameCursor {
 public:
  FrameCursor(const Profile& profile, StackId stack) : node_(stack), frame_(profile[stack].frame) {}

  FrameId frame() const { return frame_; }  // None past the outermost.

  void advance(const Profile& profile) {
    frame_ = profile[frame_].inlined_into;
    while (frame_ == FrameId::none && node_ != StackId::empty) {
      node_ = profile[node_].parent;
      frame_ = node_ == StackId::empty ? FrameId::none : profile[node_].frame;
    }
  }

  auto line(const Profile& profile) const { return line_of(profile[frame_]); }

 private:
  StackId node_;
  FrameId frame_;
};

// Moves the cursors on for as long as they are all at one line, and returns how far.
size_t skip_common_frames(const Profile& profile, std::vector<FrameCursor>& cursors, size_t most) {
  size_t frames = 0;
  for (; frames < most && cursors.front().frame() != FrameId::none; ++frames) {
    const auto line = cursors.front().line(profile);
    if (!std::ranges::all_of(cursors, [&](const FrameCursor& cursor) { return cursor.line(profile) == line; })) break;
    for (FrameCursor& cursor : cursors) cursor.advance(profile);
  }
  return frames;
}

}  // namespace

Callers callers_of(const Profile& profile, const Leads& leads, const std::vector<WeightedStack>& stacks,
                   Parting parting) {
  constexpr size_t kMostInBranch = 8;
  std::vector<FrameCursor> cursors;
  cursors.reserve(stacks.size());
  for (const WeightedStack& each : stacks) {
    FrameCursor& cursor = cursors.emplace_back(profile, each.stack);
    const FrameId lead = leads[each.stack];
    while (lead != FrameId::none && cursor.frame() != lead) cursor.advance(profile);
    cursor.advance(profile);
  }
  Callers callers{skip_common_frames(profile, cursors, parting == Parting::where_they_differ ? SIZE_MAX : 0)};

  std::map<decltype(cursors.front().line(profile)), size_t> branch_of_line;
  std::vector<std::vector<FrameCursor>> cursors_of_branch;
  for (size_t at = 0; at < stacks.size(); ++at) {
    const auto [known, is_new] = branch_of_line.try_emplace(cursors[at].line(profile), callers.branches.size());
    if (is_new) {
      callers.branches.push_back({stacks[at]});
      cursors_of_branch.emplace_back();
    }
    CallerBranch& branch = callers.branches[known->second];
    if (stacks[at].weight > branch.heaviest.weight) branch.heaviest = stacks[at];
    ++branch.stacks;
    branch.weight += stacks[at].weight;
    cursors_of_branch[known->second].push_back(cursors[at]);
  }
  for (size_t at = 0; at < callers.branches.size(); ++at) {
    callers.branches[at].common_frames = skip_common_frames(profile, cursors_of_branch[at], kMostInBranch);
  }
  std::ranges::stable_sort(callers.branches, std::greater(), &CallerBranch::weight);
  return callers;
}

}  // namespace tracelens::viewer
