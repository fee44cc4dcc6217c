#include <memory>

#include "cli/viewing.h"
#include "collector/profile/output_file.h"
#include "viewer/query/unnamed.h"

namespace tracelens::cli {
namespace {

struct ReportArguments {
  std::string path;
  bool json = false;
  ViewOptions view;
};

int report(const ReportArguments& arguments) {
  const viewer::Listing listing = arguments.view.listing();
  const viewer::Narrowing narrowing = arguments.view.grouped_narrowing();
  const profile::Profile profile = load_profile(arguments.path);
  const viewer::Query query(profile, narrowing);
  const auto write = arguments.json ? viewer::write_json_report : viewer::write_text_report;
  write_file("-", [&](const Sink& sink) {
    write(query, listing, sink);
    if (!arguments.json) sink(viewer::advise_on_names(profile, arguments.path));
  });
  return 0;
}

Command describe_report() {
  const auto arguments = std::make_shared<ReportArguments>();
  Command command{"report",
                  "Say which code allocated what, and who made which calls",
                  "tracelens report app.json\n"
                  "tracelens report app.json --by temporary --top 20\n"
                  "tracelens report app.json --source --wrapper '^get_buffer$'\n"
                  "tracelens report snapshot.json --by holders\n"
                  "tracelens report app.json --match 'parse|load' --full\n"
                  "tracelens report app.json --json | jq '.processes[].totals'",
                  {{"PROFILE", &arguments->path, "A profile or a snapshot", nullptr, true},
                   {"--json", &arguments->json, "Print JSON"}},
                  [arguments] { return report(*arguments); }};
  arguments->view.declare(command, {"--by", "--group", "--wrapper", "--source", "--source-dir", "--top", "--match",
                                    "--pid", "--program", "--thread", "--full"});
  return command;
}

const Registration kReport(20, describe_report);

}  // namespace
}  // namespace tracelens::cli
