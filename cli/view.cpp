#include <memory>

#include "cli/command.h"
#include "cli/viewing.h"
#include "collector/profile/output_file.h"
#include "viewer/page/browser.h"
#include "viewer/page/page.h"

namespace tracelens::cli {
namespace {

struct ViewArguments {
  std::string profile;
  std::string output;
};

int view(const ViewArguments& arguments) {
  const auto deliver = [&](const std::function<void(const std::string&)>& write) {
    arguments.output.empty() ? page::show_page(write) : write(arguments.output);
  };
  if (arguments.profile.empty()) {
    deliver(page::write_empty_page);
    return 0;
  }
  if (!arguments.output.empty()) refuse_to_overwrite(arguments.profile, arguments.output);
  const profile::Profile profile = load_profile(arguments.profile);
  deliver([&](const std::string& path) { page::write_page(profile, path); });
  return 0;
}

Command describe_view() {
  const auto arguments = std::make_shared<ViewArguments>();
  return {"view",
          "Explore a profile in a self-contained web page",
          "tracelens view profile.json                 open it in the browser, or print the page's path\n"
          "tracelens view profile.json -o page.html    one file to attach to a ticket\n"
          "tracelens view -o viewer.html               an empty page that takes a dropped profile",
          {{"PROFILE", &arguments->profile, "The profile. Without one, the page is empty"},
           {"-o,--output", &arguments->output, "Write the page here and do not open it", "FILE"}},
          [arguments] { return view(*arguments); }};
}

const Registration kView(30, describe_view);

}  // namespace
}  // namespace tracelens::cli
