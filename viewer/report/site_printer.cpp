#include "viewer/report/site_printer.h"

#include <fmt/format.h>

#include <utility>

#include "base/units.h"
#include "viewer/query/names.h"
#include "viewer/report/source_lines.h"

namespace tracelens::viewer {
namespace {

constexpr size_t kAmountWidth = 11;
constexpr size_t kShareWidth = 5;
constexpr size_t kLongestName = 72;
constexpr size_t kLongestRoute = 84;
constexpr size_t kMostCallers = 6;
constexpr size_t kMostBranches = 3;
constexpr size_t kMostChainCallers = 2;
constexpr size_t kMostChainCallees = 10;

// Right-aligns a word in the margin under the amount and the share.
Span margin(std::string_view word = {}) {
  return {std::string(kAmountWidth + kShareWidth - width_of(word), ' ').append(word).append("  "), Style::faint};
}

Line joined(Span first, Line rest) {
  rest.insert(rest.begin(), std::move(first));
  return rest;
}

}  // namespace

SitePrinter::SitePrinter(const Query& query, Terminal& out, const Listing& listing)
    : query_(query), out_(out), full_(listing.full) {
  if (listing.source) sources_.emplace(query.profile(), listing.source_folders);
}

std::string SitePrinter::name(profile::FrameId id) const {
  const Frame& frame = query_.profile()[id];
  const std::string& function = query_.profile()[frame.function];
  return (full_ ? function : abridge(short_name(function), kLongestName)) + (frame.inferred ? " (inferred)" : "");
}

std::string SitePrinter::place(profile::FrameId id) const {
  const Profile& profile = query_.profile();
  const Frame& frame = profile[id];
  const std::string_view file = full_ ? profile[frame.file] : base_name(profile[frame.file]);
  if (!file.empty()) return frame.line > 0 ? fmt::format("{}:{}", file, frame.line) : std::string(file);
  const std::string_view module = base_name(profile[frame.module]);
  return module.empty() || is_unnamed(profile[frame.function]) ? "" : fmt::format("in {}", module);
}

// One line from the lead's callee to the interposed function, keeping both ends.
std::string SitePrinter::route(Frames inner, profile::StringId function) const {
  std::string head;
  std::string tail = full_ ? query_.profile()[function] : abridge(query_.profile()[function], kLongestName);
  for (bool outer = true; !inner.empty(); outer = !outer) {
    const std::string step = name(outer ? inner.back() : inner.front()) + " → ";
    if (!head.empty() && width_of(head) + width_of(step) + width_of(tail) > kLongestRoute) {
      return head.append("… → ").append(tail);
    }
    outer ? head.append(step) : tail.insert(0, step);
    inner = outer ? inner.first(inner.size() - 1) : inner.subspan(1);
  }
  return head + tail;
}

// A line for each frame, but one for a recursion, a run of addresses or a run of the standard library's frames. Past
// `limit` lines only the last frame is shown.
std::vector<Line> SitePrinter::list(Frames frames, size_t limit) const {
  const Profile& profile = query_.profile();
  std::vector<Line> lines;
  for (size_t i = 0; i < frames.size();) {
    if (!full_ && lines.size() + 1 == limit && frames.size() - i > 2) {
      lines.push_back({{fmt::format("… {} more", format_count(frames.size() - i - 1)), Style::faint}});
      i = frames.size() - 1;
    }
    const Frame& frame = profile[frames[i]];
    const size_t first = i++;
    const bool unnamed = is_unnamed(profile[frame.function]);
    const bool is_library = query_.leads().role(frames[first]).is_wrapper;
    const auto is_alike = [&](FrameId id) {
      const Frame& next = profile[id];
      if (is_library) return query_.leads().role(id).is_wrapper;
      return unnamed ? next.module == frame.module && is_unnamed(profile[next.function])
                     : next.function == frame.function;
    };
    while (!full_ && i < frames.size() && is_alike(frames[i])) ++i;
    std::string remark = place(frames[first]);
    if (i - first > 1 && is_library) {
      remark = fmt::format("and {} more of the standard library", format_count(i - first - 1));
    } else if (i - first > 1) {
      remark = unnamed ? fmt::format("and {} more unnamed", format_count(i - first - 1))
                       : fmt::format("{} ×{}", remark, format_count(i - first));
    }
    lines.push_back(
        {{name(frames[first]), query_.leads().role(frames[first]).is_plumbing ? Style::faint : Style::plain},
         remark.empty() ? "" : " ",
         {remark, Style::faint}});
  }
  return lines;
}

// The frames outside the lead, without the start-up code that all stacks share.
SitePrinter::Frames SitePrinter::callers(Frames stack, size_t lead) const {
  const Profile& profile = query_.profile();
  const Leads& leads = query_.leads();
  Frames all = stack.subspan(lead + 1);
  const Frame& leader = profile[stack[lead]];
  if (full_ || all.empty() || leads.role(stack[lead]).is_plumbing) return all;
  all = {all.begin(), std::ranges::find_if(all, [&](FrameId id) { return leads.role(id).is_start_up; })};
  if (all.empty()) return all;
  if (profile[profile[all.back()].function] == profile::kCutFrame) return all;
  const bool is_mixed = std::ranges::any_of(stack.subspan(lead), [&](auto id) { return profile[id].managed; });
  const auto is_start_up = [&](Frames frames) {
    const Frame& frame = profile[frames.back()];
    const bool is_plumbing = leads.role(frames.back()).is_plumbing;
    // Around managed code all native frames are the host's. The framework's matter unless a method of one's own leads.
    if (is_mixed) return !frame.managed || (leader.managed && is_plumbing);
    return is_plumbing || (frames.size() == stack.size() - lead - 1 && is_unnamed(profile[frame.function]));
  };
  Frames kept = all;
  while (!kept.empty() && is_start_up(kept)) kept = kept.first(kept.size() - 1);
  return kept;
}

void SitePrinter::print_first_line(const Headline& headline, Line rest) const {
  const size_t gap = kAmountWidth - std::min(kAmountWidth, width_of(headline.amount.text));
  rest.insert(rest.begin(), {std::string(gap, ' '),
                             headline.amount,
                             {fmt::format("{:>{}}", headline.share, kShareWidth), Style::faint},
                             "  "});
  out_.line(rest);
}

void SitePrinter::print_details(const Site& site, const Headline& headline) const {
  std::string details = headline.details;
  if (query_.processes().size() > 1 && site.processes > 0) {
    details += fmt::format("{}in {}", details.empty() ? "" : "; ", process_label(query_.process(site.process)));
    if (site.processes > 1) details += " and " + format_count(site.processes - 1, "other process", "other processes");
  }
  if (!details.empty()) print_note(details);
  for (const Note& note : headline.notes) out_.line({margin(note.word), {note.text, note.style}});
}

void SitePrinter::print_note(std::string_view note) const { out_.line({margin(), {note, Style::faint}}); }

// A function's group has no one line.
Line SitePrinter::lead_line(const Site& site, const Headline& headline) const {
  const Profile& profile = query_.profile();
  const FrameId lead = query_.leads()[site.stack];
  const auto is_at_line = [&](const WeightedStack& other) {
    return profile[query_.leads()[other.stack]].line == profile[lead].line;
  };
  std::string where = place(lead);
  if (profile[lead].line > 0 && !std::ranges::all_of(headline.stacks, is_at_line)) where += " and other lines";
  return {{name(lead), Style::code}, where.empty() ? "" : " " + where, {headline.tag, Style::faint}};
}

void SitePrinter::print_source(FrameId frame) const {
  if (!sources_) return;
  const Frame& lead = query_.profile()[frame];
  for (Line& line : source_lines(sources_->around(lead, 1), lead.line)) out_.line(joined(margin(), std::move(line)));
}

void SitePrinter::print_callers(Frames frames) const {
  std::string_view word = "from";
  for (Line& line : list(frames, kMostCallers)) out_.line(joined(margin(std::exchange(word, {})), std::move(line)));
}

// On one line, the frames that all the branch's stacks have. In full, the rest of the heaviest too.
void SitePrinter::print_branch(const Callers& tree, const CallerBranch& branch, uint64_t total) const {
  const StackId heaviest = branch.heaviest.stack;
  const std::vector<FrameId> stack = frames_of(query_.profile(), heaviest);
  Frames outer = callers(stack, query_.leads().position(heaviest, stack));
  outer = outer.subspan(std::min(outer.size(), tree.common_frames));
  const Span share = margin(percent(branch.weight, total));
  if (outer.empty()) return out_.line({share, {"no other caller", Style::faint}});
  const Frames common = outer.first(std::min(outer.size(), branch.common_frames));
  Line line{share};
  if (full_) {
    for (Line& frame : list(outer, 0)) out_.line(joined(std::exchange(line.front(), margin()), std::move(frame)));
    if (branch.stacks > 1) print_note("the heaviest of " + format_count(branch.stacks, "stack"));
    return;
  }
  size_t width = 0;
  bool is_cut = common.size() < outer.size();
  for (const Line& frame : list(common, 0)) {
    for (const Span& span : frame) width += width_of(span.text);
    if (line.size() > 1 && width > kLongestRoute) {
      is_cut = true;
      break;
    }
    if (line.size() > 1) line.emplace_back(" ← ", Style::faint);
    line.insert(line.end(), frame.begin(), frame.end());
  }
  if (is_cut) line.emplace_back(" ← …", Style::faint);
  out_.line(line);
}

// The callers that all stacks have, and then the heaviest of the ways in which they part.
void SitePrinter::print_branches(const std::vector<WeightedStack>& stacks) const {
  const Callers tree = callers_of(query_.profile(), query_.leads(), stacks, Parting::where_they_differ);
  const std::vector<FrameId> heaviest = frames_of(query_.profile(), stacks.front().stack);
  const Frames outer = callers(heaviest, query_.leads().position(stacks.front().stack, heaviest));
  print_callers(outer.first(std::min(outer.size(), tree.common_frames)));
  // They may part only in the start-up code, or inside the allocator.
  if (tree.branches.size() < 2 || outer.size() < tree.common_frames) return;

  uint64_t total = 0;
  for (const CallerBranch& branch : tree.branches) total += branch.weight;
  uint64_t rest = total;
  // One more takes no more room than saying that there is one.
  const size_t shown = tree.branches.size() <= kMostBranches + 1 ? tree.branches.size() : kMostBranches;
  for (const CallerBranch& branch : std::span(tree.branches).first(shown)) {
    print_branch(tree, branch, total);
    rest -= branch.weight;
  }
  if (shown == tree.branches.size()) return;
  out_.line({margin(percent(rest, total)), {format_count(tree.branches.size() - shown, "other caller"), Style::faint}});
}

void SitePrinter::print(const Site& site, const Headline& headline) const {
  const auto frames = frames_of(query_.profile(), site.stack);
  const Frames stack(frames);
  out_.line();
  if (stack.empty()) {
    const std::string& function = query_.profile()[site.function];
    print_first_line(headline, {{function.empty() ? "unknown" : function, Style::code}, {"  no stack", Style::faint}});
    return print_details(site, headline);
  }
  const bool has_branches = headline.stacks.size() > 1;
  const bool shows_all = full_ && !has_branches;
  const size_t lead = shows_all ? 0 : query_.leads().position(site.stack, stack);
  print_first_line(headline,
                   shows_all ? Line{{name(stack[0]), Style::code}, " ", place(stack[0]), {headline.tag, Style::faint}}
                             : lead_line(site, headline));
  print_source(query_.leads()[site.stack]);
  out_.line({margin("via"), route(stack.first(lead), site.function)});
  has_branches ? print_branches(headline.stacks) : print_callers(callers(stack, lead));
  print_details(site, headline);
}

void SitePrinter::print_once(const Site& site, Headline headline, SiteNumbers& numbers) const {
  const auto [known, is_new] = numbers.try_emplace(query_.identity(site), numbers.size() + 1, site);
  const auto& [number, earlier] = known->second;
  headline.tag = fmt::format("  #{}", number);
  // Another figure of a group can come from other callers.
  const bool has_other_callers = site.is_group && site.stack != earlier.stack;
  if (is_new || full_ || has_other_callers || query_.leads()[site.stack] == FrameId::none) return print(site, headline);
  headline.tag += " above";
  headline.notes.clear();
  out_.line();
  print_first_line(headline, lead_line(site, headline));
  if (site.process != earlier.process || site.processes != earlier.processes) print_details(site, headline);
}

void SitePrinter::print_chain(const Site& site, const Headline& headline, std::string_view library) const {
  const Profile& profile = query_.profile();
  const auto frames = frames_of(profile, site.stack);
  const Frames stack(frames);
  std::vector<Line> lines{
      {{profile[site.function], Style::strong}, {library.empty() ? "" : fmt::format(" in {}", library), Style::faint}}};
  if (!stack.empty()) {
    const size_t lead = query_.leads().position(site.stack, stack);
    for (Line& line : list(stack.first(lead), kMostChainCallees)) lines.push_back(std::move(line));
    lines.push_back({{name(stack[lead]), Style::code}, " ", place(stack[lead])});
    for (Line& line : list(callers(stack, lead), kMostChainCallers + 1)) lines.push_back(std::move(line));
  }
  out_.line();
  print_first_line(headline, lines.back());
  std::for_each(lines.rbegin() + 1, lines.rend(), [&](const Line& line) { out_.line(joined(margin("→"), line)); });
  print_details(site, headline);
}

}  // namespace tracelens::viewer
