#include "viewer/diff/diff.h"

#include <memory>

#include "base/error.h"
#include "cli/viewing.h"
#include "collector/profile/output_file.h"
#include "viewer/page/page.h"

namespace tracelens::cli {
namespace {

struct DiffArguments {
  std::string old_path;
  std::string new_path;
  std::string page;
  bool json = false;
  ViewOptions view;
};

int diff(const DiffArguments& arguments) {
  const viewer::Listing listing = arguments.view.listing();
  const viewer::Narrowing narrowing = arguments.view.grouped_narrowing();
  if (arguments.json && arguments.page == "-") throw UserError("--json and '-o -' would share one stream. Drop one.");
  const profile::Profile old_profile = load_profile(arguments.old_path);
  const profile::Profile new_profile = load_profile(arguments.new_path);
  const viewer::Diff changes(old_profile, new_profile, narrowing,
                             arguments.json ? listing.json_limit() : listing.text_limit());
  if (!arguments.page.empty()) {
    refuse_to_overwrite(arguments.old_path, arguments.page);
    refuse_to_overwrite(arguments.new_path, arguments.page);
    const std::string_view figure = listing.by ? std::string_view(listing.by->name) : arguments.view.by;
    page::write_diff_page(old_profile, new_profile, arguments.page, figure);
    if (arguments.page == "-") return 0;
  }
  const auto write = arguments.json ? viewer::write_json_diff : viewer::write_text_diff;
  write_file("-", [&](const Sink& sink) { write(changes, listing, sink); });
  return 0;
}

Command describe_diff() {
  const auto arguments = std::make_shared<DiffArguments>();
  Command command{"diff",
                  "Say what grew and what shrank between two profiles or snapshots",
                  "tracelens diff monday.json tuesday.json\n"
                  "tracelens diff v1.json v2.json --by count --top 20\n"
                  "tracelens diff v1.json v2.json -o diff.html",
                  {{"OLD", &arguments->old_path, "The earlier profile", nullptr, true},
                   {"NEW", &arguments->new_path, "The later one", nullptr, true},
                   {"--json", &arguments->json, "Print JSON"},
                   {"-o,--output", &arguments->page, "Also write a page with a flame graph of all changes", "PAGE"}},
                  [arguments] { return diff(*arguments); }};
  arguments->view.declare(
      command, {"--by", "--group", "--wrapper", "--source", "--source-dir", "--top", "--match", "--program", "--full"});
  return command;
}

const Registration kDiff(40, describe_diff);

}  // namespace
}  // namespace tracelens::cli
