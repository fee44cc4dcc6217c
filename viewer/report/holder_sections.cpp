#include "viewer/report/holder_printer.h"
#include "viewer/report/sections.h"

namespace tracelens::viewer {

void print_holders(const ReportContext& report) {
  const Process& process = holding_process(report.query);
  if (!process.holders_unknown && !report.listing.by_holders) return;
  if (!knows_holders(process)) {
    report.out.line();
    return report.out.line({{why_no_holders(process), Style::notice}});
  }
  const HolderStep top = holder_tree(report.query.profile(), process);
  const Narrowing& narrowing = report.query.selection().narrowing();
  const bool is_narrowed = !narrowing.match.empty() || !narrowing.thread.empty();
  report.out.heading("Holders", format_size(top.now.bytes) + " in " + format_count(top.now.blocks, "block") +
                                    about_holding_process(report.query) +
                                    (is_narrowed ? ", of all sites and threads" : ""));
  print_holder_tree(report.out, top, report.listing, HolderFigures::sizes);
}

}  // namespace tracelens::viewer
