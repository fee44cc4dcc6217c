#include "collector/symbolize/symbolize.h"

#include <fmt/format.h>

#include <memory>

#include "base/error.h"
#include "cli/viewing.h"
#include "collector/profile/output_file.h"
#include "collector/profile/write.h"
#include "viewer/query/unnamed.h"

namespace tracelens::cli {
namespace {

struct SymbolizeArguments {
  std::string path;
  std::string output;
  symbolize::Options options;
};

int add_names(const SymbolizeArguments& arguments) {
  refuse_to_overwrite(arguments.path, arguments.output);
  profile::Profile profile = load_profile(arguments.path);
  if (profile.modules.empty() && profile.nodes.size() > 1) {
    throw UserError(
        fmt::format("{} has no build ids, as an older tracelens wrote it. Record it again.", arguments.path));
  }
  const bool has_gained = symbolize::symbolize_profile(profile, arguments.options, say);
  write_file(arguments.output, [&](const Sink& sink) { profile::write_profile(profile, sink); });
  return has_gained || viewer::modules_to_name(profile).empty() ? 0 : 1;
}

Command describe_symbolize() {
  const auto arguments = std::make_shared<SymbolizeArguments>();
  return {"symbolize",
          "Add names and lines to the profile of a stripped program",
          "tracelens symbolize app.json --debug-dir build/ -o named.json\n"
          "DEBUGINFOD_URLS=https://debuginfod.debian.net tracelens symbolize app.json --debuginfod -o named.json",
          {{"PROFILE", &arguments->path, "A profile or a snapshot", nullptr, true},
           {"--debug-dir", &arguments->options.folders, "Search this folder by build id; may be repeated", "FOLDER"},
           {"--debuginfod", &arguments->options.asks_debuginfod, "Also ask the servers in DEBUGINFOD_URLS"},
           {"-o,--output", &arguments->output, "Where to write the result; - for standard output", "FILE", true}},
          [arguments] { return add_names(*arguments); }};
}

const Registration kSymbolize(65, describe_symbolize);

}  // namespace
}  // namespace tracelens::cli
