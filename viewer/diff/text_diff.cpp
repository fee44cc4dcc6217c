#include <fmt/format.h>

#include "base/units.h"
#include "viewer/diff/gc_diff.h"
#include "viewer/diff/text_parts.h"
#include "viewer/report/holder_printer.h"
#include "viewer/report/site_printer.h"

namespace tracelens::viewer {
namespace {

std::string change_details(const ListedChange& change, const Measure& by) {
  std::string details = fmt::format("{} → {}", by.format(change.before[by]), by.format(change.after[by]));
  if (by == kThreadStacks) {
    return fmt::format("{} resident, {} → {} mapped, {} → {}", details, format_size(change.before.stacks.mapped_bytes),
                       format_size(change.after.stacks.mapped_bytes), format_count(change.before.stacks.count),
                       format_count(change.after.stacks.count, "stack"));
  }
  if (by.member != nullptr && by != kCount) {
    details += fmt::format(", {} → {}", format_count(change.before.heap.count),
                           format_count(change.after.heap.count, "allocation"));
  }
  if (change.stacks.size() < 2) return details;
  return fmt::format("{}; {} {}", details, format_count(change.stacks.size(), "stack"),
                     change.after[by] > change.before[by] ? "grew" : "shrank");
}

class ChangePrinter {
 public:
  ChangePrinter(Terminal& out, const Diff& diff, const Listing& listing)
      : out_(out),
        diff_(diff),
        listing_(listing),
        old_printer_(diff.old_query(), out, listing),
        new_printer_(diff.new_query(), out, listing) {}

  bool has_printed() const { return !shown_.empty(); }

  void print(const Measure& by) {
    size_t left = diff_.count(by);
    if (left == 0) return;
    out_.heading(by.title, format_count(left, "site") + " changed");
    for (ListedChange& change : diff_.largest_changes(by, listing_.text_limit())) {
      const Headline headline{.amount = signed_change(change.before[by], change.after[by], by),
                              .share = change.before == Amounts{}  ? "new"
                                       : change.after == Amounts{} ? "gone"
                                                                   : "",
                              .details = change_details(change, by),
                              .stacks = std::move(change.stacks)};
      (change.query == &diff_.old_query() ? old_printer_ : new_printer_).print_once(change.site, headline, shown_);
      --left;
    }
    if (left == 0) return;
    out_.line();
    new_printer_.print_note("and " + format_count(left, "more site"));
  }

 private:
  Terminal& out_;
  const Diff& diff_;
  const Listing& listing_;
  const SitePrinter old_printer_;
  const SitePrinter new_printer_;
  SiteNumbers shown_;
};

void print_holder_changes(Terminal& out, const Diff& diff, const Listing& listing) {
  const std::optional<HolderStep> holders = holder_changes(diff.old_query(), diff.new_query());
  if (holders) {
    out.heading("Holders", fmt::format("{} → {}", format_size(holders->before.bytes), format_size(holders->now.bytes)));
    print_holder_tree(out, *holders, listing, HolderFigures::changes);
  } else if (listing.by_holders) {
    out.line();
    out.line({"Holders are not known in both profiles. `tracelens snapshot PID --holders` finds them."});
  }
}

}  // namespace

void write_text_diff(const Diff& diff, const Listing& listing, const Sink& sink) {
  Terminal out(sink, listing.colour);
  print_sides_and_totals(out, diff);
  if (!listing.by) print_gc_changes(out, diff, listing);
  if (listing.by_managed) return;
  if (!listing.by) print_holder_changes(out, diff, listing);
  if (listing.by_holders) return;

  std::vector<Measure> measures{kLeaked, kUnfreed, kMapped, kMappedFiles, kThreadStacks};
  if (diff.natural_measure() == kPeak) {
    measures.insert(measures.begin() + 1, kPeak);
    measures.push_back(kCount);
  }
  if (listing.by) measures = {*listing.by};
  ChangePrinter changes(out, diff, listing);
  for (const Measure& by : measures) changes.print(by);
  for (const Measure& by : {kCount, kBytes, kTemporary, kCalls}) {
    if (!changes.has_printed() && !listing.by) changes.print(by);
  }
  if (changes.has_printed()) return;
  out.line();
  if (listing.by && listing.by->is_leak() && !diff.knows(*listing.by))
    return out.line({"Leaks are not known in both profiles."});
  if (listing.by == kTemporary && !diff.knows_temporary())
    return out.line({"Temporary allocations are not known in both profiles."});
  out.line({"No site changed."});
}

}  // namespace tracelens::viewer
