#include "viewer/report/site_printer.h"

#include <fmt/format.h>

#include <utility>

#include "base/units.h"
#include "collector/profile/lead.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

constexpr size_t kAmountWidth = 11;
constexpr size_t kShareWidth = 5;
constexpr size_t kLongestName = 72;
constexpr size_t kLongestRoute = 84;
constexpr size_t kMostCallers = 6;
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

// A line for each frame, but one for a recursion or for a run of addresses. Past `limit` lines only the last frame is
// shown.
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
    const auto is_alike = [&](const Frame& next) {
      return unnamed ? next.module == frame.module && is_unnamed(profile[next.function])
                     : next.function == frame.function;
    };
    while (!full_ && i < frames.size() && is_alike(profile[frames[i]])) ++i;
    std::string remark = place(frames[first]);
    if (i - first > 1) {
      remark = unnamed ? fmt::format("and {} more unnamed", format_count(i - first - 1))
                       : fmt::format("{} ×{}", remark, format_count(i - first));
    }
    lines.push_back({{name(frames[first]), is_plumbing(profile, frame) ? Style::faint : Style::plain},
                     " ",
                     {remark, Style::faint}});
  }
  return lines;
}

// The frames outside the lead, without the start-up code that all stacks share.
SitePrinter::Frames SitePrinter::callers(Frames stack, size_t lead) const {
  const Profile& profile = query_.profile();
  const Frames all = stack.subspan(lead + 1);
  const Frame& leader = profile[stack[lead]];
  if (full_ || all.empty() || is_plumbing(profile, leader)) return all;
  if (profile[profile[all.back()].function] == profile::kCutFrame) return all;
  const bool is_mixed = std::ranges::any_of(stack.subspan(lead), [&](auto id) { return profile[id].managed; });
  const auto is_start_up = [&](Frames frames) {
    const Frame& frame = profile[frames.back()];
    // Around managed code all native frames are the host's. The framework's matter unless a method of one's own leads.
    if (is_mixed) return !frame.managed || (leader.managed && is_plumbing(profile, frame));
    return is_plumbing(profile, frame) || (frames.size() == all.size() && is_unnamed(profile[frame.function]));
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
}

void SitePrinter::print_note(std::string_view note) const { out_.line({margin(), {note, Style::faint}}); }

void SitePrinter::print(const Site& site, const Headline& headline) const {
  const auto frames = frames_of(query_.profile(), site.stack);
  const Frames stack(frames);
  out_.line();
  if (stack.empty()) {
    print_first_line(headline, {{query_.profile()[site.function], Style::code}, {"  no stack", Style::faint}});
    return print_details(site, headline);
  }
  const size_t lead = full_ ? 0 : lead_frame(query_.profile(), stack);
  print_first_line(headline, {{name(stack[lead]), Style::code}, " ", place(stack[lead]), {headline.tag, Style::faint}});
  out_.line({margin("via"), route(stack.first(lead), site.function)});
  std::string_view word = "from";
  for (Line& line : list(callers(stack, lead), kMostCallers)) {
    out_.line(joined(margin(std::exchange(word, {})), std::move(line)));
  }
  print_details(site, headline);
}

void SitePrinter::print_once(const Site& site, Headline headline, SiteNumbers& numbers) const {
  const auto [known, is_new] = numbers.try_emplace(query_.identity(site), numbers.size() + 1, site);
  const auto& [number, earlier] = known->second;
  headline.tag = fmt::format("  #{}", number);
  if (is_new) return print(site, headline);
  const auto stack = frames_of(query_.profile(), site.stack);
  if (stack.empty() || full_) return print(site, headline);
  const auto lead = stack[lead_frame(query_.profile(), stack)];
  out_.line();
  print_first_line(headline, {{name(lead), Style::code}, " ", place(lead), {headline.tag + " above", Style::faint}});
  if (site.process != earlier.process || site.processes != earlier.processes) print_details(site, headline);
}

void SitePrinter::print_chain(const Site& site, const Headline& headline, std::string_view library) const {
  const Profile& profile = query_.profile();
  const auto frames = frames_of(profile, site.stack);
  const Frames stack(frames);
  std::vector<Line> lines{
      {{profile[site.function], Style::strong}, {library.empty() ? "" : fmt::format(" in {}", library), Style::faint}}};
  if (!stack.empty()) {
    const size_t lead = lead_frame(profile, stack);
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
