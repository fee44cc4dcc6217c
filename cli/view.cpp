#include <memory>

#include "base/error.h"
#include "cli/command.h"
#include "cli/viewing.h"
#include "collector/profile/output_file.h"
#include "viewer/page/browser.h"
#include "viewer/page/page.h"

namespace tracelens::cli {
namespace {

struct ViewArguments {
  std::vector<std::string> profiles;
  std::string output;
  ViewOptions view;
};

int view(const ViewArguments& arguments) {
  const viewer::Listing listing = arguments.view.listing();
  std::vector<profile::Profile> profiles;
  for (const std::string& path : arguments.profiles) {
    if (path.empty()) throw UserError("a profile's path is empty.");
    if (!arguments.output.empty()) refuse_to_overwrite(path, arguments.output);
    profiles.push_back(load_profile(path));
  }
  const page::SourceChoice source{listing.source, listing.source_folders};
  const auto write = [&](const std::string& path) { page::write_page(profiles, source, path); };
  arguments.output.empty() ? page::show_page(write) : write(arguments.output);
  return 0;
}

Command describe_view() {
  const auto arguments = std::make_shared<ViewArguments>();
  Command command{"view",
                  "Explore a profile in a self-contained web page",
                  "tracelens view profile.json                 open it in the browser, or print the page's path\n"
                  "tracelens view profile.json -o page.html    one file to attach to a ticket\n"
                  "tracelens view profile.json --source        with the lines of source around each site\n"
                  "tracelens view app.snapshot.*.json          a series of snapshots\n"
                  "tracelens view -o viewer.html               an empty page that takes a dropped profile",
                  {{.name = "PROFILE",
                    .target = &arguments->profiles,
                    .help = "The profile, or a series. Without one, the page is empty",
                    .is_file_list = true},
                   {"-o,--output", &arguments->output, "Write the page here and do not open it", "FILE"}},
                  [arguments] { return view(*arguments); }};
  arguments->view.declare(command, {"--source", "--source-dir"});
  return command;
}

const Registration kView(30, describe_view);

}  // namespace
}  // namespace tracelens::cli
