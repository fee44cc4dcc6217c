#include "collector/server/live_ranking.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "collector/profile/function_names.h"
#include "collector/track/huge_pages.h"

namespace tracelens::server {
namespace {

using profile::FrameId;
using profile::LineId;
using profile::LiveOrder;
using profile::StackId;

int64_t figure_for(LiveOrder order, const profile::LiveFigures& figures) {
  if (order == LiveOrder::growth) return figures.growth;
  if (order == LiveOrder::allocations) return static_cast<int64_t>(figures.allocations);
  if (order == LiveOrder::allocated_bytes) return static_cast<int64_t>(figures.allocated_bytes);
  return static_cast<int64_t>(order == LiveOrder::live_blocks ? figures.live_blocks : figures.live_bytes);
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string place_of(const profile::Profile& profile, const profile::Frame& frame) {
  const std::string_view file = file_name(profile[frame.file]);
  if (!file.empty()) return frame.line > 0 ? fmt::format("{}:{}", file, frame.line) : std::string(file);
  const std::string_view module = file_name(profile[frame.module]);
  return module.empty() || profile::is_unnamed(profile[frame.function]) ? "" : fmt::format("in {}", module);
}

bool has_in_either_case(std::string_view text, std::string_view part) {
  const auto is_same = [](unsigned char one, unsigned char other) { return std::tolower(one) == std::tolower(other); };
  return std::search(text.begin(), text.end(), part.begin(), part.end(), is_same) != text.end();
}

}  // namespace

LiveRanking::LiveRanking(profile::Profile named, std::vector<int64_t> growth)
    : profile_(std::move(named)), growth_(std::move(growth)), facts_(profile_.frames.size()) {
  learn_frames();
  find_leads();
}

void LiveRanking::learn_frames() {
  for (const profile::Node& node : profile_.nodes) {
    for (FrameId id = node.frame; id != FrameId::none; id = profile_[id].inlined_into) {
      if (facts_[index(id)].line != LineId::none) break;
      const profile::Frame& frame = profile_[id];
      const std::string text = fmt::format("{}\n{}\n{}\n{}", profile_[frame.function], profile_[frame.module],
                                           profile_[frame.file], frame.line);
      facts_[index(id)] = {profile::frame_role(profile_, frame), LineId{std::hash<std::string>()(text) | 1}};
    }
  }
}

// For all stacks in one pass: a node goes on with its parent's search.
void LiveRanking::find_leads() {
  struct Lead {
    Position position;
    profile::LeadSearch search;
  };
  std::vector<Lead> of_node;
  track::reserve_in_huge_pages(of_node, profile_.nodes.size());
  of_node.emplace_back();
  std::vector<FrameId> inlined;
  for (uint32_t number = 1; number < profile_.nodes.size(); ++number) {
    const profile::Node& node = profile_.nodes[number];
    Lead lead = of_node[index(node.parent)];
    for (FrameId id = node.frame; id != FrameId::none; id = profile_[id].inlined_into) inlined.push_back(id);
    for (; !inlined.empty(); inlined.pop_back()) {
      if (lead.search.add(facts_[index(inlined.back())].role)) lead.position = {StackId{number}, inlined.back()};
    }
    of_node.push_back(lead);
  }
  leads_.reserve(sites().size());
  for (const StackId stack : sites().stack) leads_.push_back(of_node[index(stack)].position);
}

void LiveRanking::add_site(size_t site, profile::LiveFigures& sum) const {
  sum.live_bytes += sites().unfreed_bytes[site];
  sum.live_blocks += sites().unfreed_blocks[site];
  sum.growth += growth_[site];
  sum.allocations += sites().count[site];
  sum.allocated_bytes += sites().bytes[site];
}

profile::LiveFigures LiveRanking::totals() const {
  profile::LiveFigures sum;
  for (size_t site = 0; site < sites().size(); ++site) add_site(site, sum);
  return sum;
}

// Passes over the standard library's wrappers, which would each cost the user a key.
LiveRanking::Position LiveRanking::caller_of(Position position) const {
  do {
    position.frame = profile_[position.frame].inlined_into;
    while (position.frame == FrameId::none && position.node != StackId::empty) {
      position.node = profile_[position.node].parent;
      position.frame = profile_[position.node].frame;
    }
  } while (facts_[index(position.frame)].role.is_wrapper);
  return position;
}

std::vector<LiveRanking::Group> LiveRanking::group(const std::vector<LineId>& path) const {
  std::vector<Group> groups;
  std::unordered_map<LineId, size_t> numbers;
  for (size_t site = 0; site < leads_.size(); ++site) {
    Position position = leads_[site];
    size_t followed = 0;
    for (; followed < path.size() && line_at(position) == path[followed]; ++followed) position = caller_of(position);
    if (followed < path.size()) continue;
    const auto [entry, is_new] = numbers.try_emplace(line_at(position), groups.size());
    if (is_new) groups.push_back({entry->first, position.frame});
    add_site(site, groups[entry->second].figures);
    groups[entry->second].positions.push_back(position);
  }
  return groups;
}

std::vector<std::string> LiveRanking::shared_callers(std::vector<Position> positions) const {
  constexpr size_t kMostCallers = 6;
  std::vector<std::string> names;
  while (names.size() < kMostCallers) {
    const FrameId first = caller_of(positions.front()).frame;
    if (first == FrameId::none || facts_[index(first)].role.is_plumbing) break;
    for (Position& position : positions) {
      position = caller_of(position);
      if (profile_[position.frame].function != profile_[first].function) return names;
    }
    names.push_back(profile::short_name(profile_[profile_[first].function]));
  }
  return names;
}

void LiveRanking::rank(const profile::LiveQuery& query, profile::LiveView& view) const {
  std::vector<Group> groups = group(query.path);
  if (!query.search.empty()) {
    std::erase_if(groups, [&](const Group& each) {
      const profile::Frame& frame = profile_[each.frame];
      const std::string shown = profile::short_name(profile_[frame.function]) + " " + place_of(profile_, frame);
      return !has_in_either_case(shown, query.search) &&
             !has_in_either_case(file_name(profile_[frame.module]), query.search);
    });
  }
  view.row_count = groups.size();
  const size_t count = std::min<uint64_t>(groups.size(), query.most_rows);
  // The last two keep equal rows from changing places between samples.
  const auto rank_of = [&](const Group& each) {
    return std::tuple(figure_for(query.order, each.figures), each.figures.live_bytes, each.line);
  };
  std::ranges::partial_sort(groups, groups.begin() + static_cast<ptrdiff_t>(count), std::greater(), rank_of);
  for (Group& each : std::span(groups).first(count)) {
    const profile::Frame& frame = profile_[each.frame];
    view.rows.push_back({each.line, profile::short_name(profile_[frame.function]), place_of(profile_, frame),
                         shared_callers(std::move(each.positions)), each.figures});
  }
}

}  // namespace tracelens::server
