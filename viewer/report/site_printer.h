#pragma once

#include "viewer/query/query.h"
#include "viewer/report/terminal.h"

namespace tracelens::viewer {

struct Headline {
  Span amount;
  std::string share;    // Or empty.
  std::string details;  // The site's other figures.
  std::string tag;      // Ends the first line.
};

// By identity: the number of each site that was printed, and the site as it was then.
using SiteNumbers = std::map<uint64_t, std::pair<size_t, Site>>;

// Prints a site as a short paragraph. With `full`, no frame or part of a name is left out.
class SitePrinter {
 public:
  SitePrinter(const Query& query, Terminal& out, bool full) : query_(query), out_(out), full_(full) {}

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
  void print_first_line(const Headline& headline, Line rest) const;
  void print_details(const Site& site, const Headline& headline) const;

  const Query& query_;
  Terminal& out_;
  bool full_;
};

}  // namespace tracelens::viewer
