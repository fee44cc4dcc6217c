#pragma once

#include "viewer/query/callers.h"
#include "viewer/query/query.h"
#include "viewer/query/source_files.h"
#include "viewer/report/report.h"
#include "viewer/report/terminal.h"

namespace tracelens::viewer {

// A line of its own, with a word in the margin.
struct Note {
  std::string word;
  std::string text;
  Style style = Style::faint;
};

struct Headline {
  Span amount;
  std::string share;    // Or empty.
  std::string details;  // The site's other figures.
  std::string tag;      // Ends the first line.
  // For a group, its stacks that have some of the amount, the heaviest first. That one is the site's own.
  std::vector<WeightedStack> stacks;
  std::vector<Note> notes;
};

// By identity: the number of each site that was printed, and the site as it was then.
using SiteNumbers = std::map<uint64_t, std::pair<size_t, Site>>;

// Prints a site or a group as a short paragraph. With `full`, no frame or part of a name is left out.
class SitePrinter {
 public:
  SitePrinter(const Query& query, Terminal& out, const Listing& listing);

  // The user's own code, then how it got to the interposed function, then its callers.
  void print(const Site& site, const Headline& headline) const;
  // From the user's code down to the interposed function in `library`.
  void print_chain(const Site& site, const Headline& headline, std::string_view library) const;
  // Numbers the site, and does not repeat its stack if it has a number already.
  void print_once(const Site& site, Headline headline, SiteNumbers& numbers) const;
  void print_note(std::string_view note) const;

 private:
  using Frames = std::span<const profile::FrameId>;

  std::string name(profile::FrameId id) const;
  std::string place(profile::FrameId id) const;
  std::string route(Frames inner, profile::StringId function) const;
  std::vector<Line> list(Frames frames, size_t limit) const;
  Frames callers(Frames stack, size_t lead) const;
  Line lead_line(const Site& site, const Headline& headline) const;
  void print_source(profile::FrameId frame) const;
  void print_callers(Frames frames) const;
  void print_branches(const std::vector<WeightedStack>& stacks) const;
  void print_branch(const Callers& tree, const CallerBranch& branch, uint64_t total) const;
  void print_first_line(const Headline& headline, Line rest) const;
  void print_details(const Site& site, const Headline& headline) const;

  const Query& query_;
  Terminal& out_;
  bool full_;
  mutable std::optional<SourceFiles> sources_;
};

}  // namespace tracelens::viewer
