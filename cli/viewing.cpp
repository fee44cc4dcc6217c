#include "cli/viewing.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/environment.h"
#include "base/error.h"
#include "collector/profile/read.h"
#include "viewer/query/pattern.h"

namespace tracelens::cli {

using namespace std::chrono_literals;

bool is_capable_terminal(int descriptor) { return isatty(descriptor) == 1 && variable("TERM") != "dumb"; }

ProgressLine::ProgressLine()
    : next_(is_capable_terminal(STDERR_FILENO) ? Clock::now() + 300ms : Clock::time_point::max()) {}

ProgressLine::~ProgressLine() {
  if (is_drawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressLine::show(const std::function<std::string()>& describe) {
  const auto now = Clock::now();
  if (now < next_) return;
  std::fprintf(stderr, "\rtracelens: %s\x1b[K", describe().c_str());
  is_drawn_ = true;
  next_ = now + 100ms;
}

profile::Profile load_profile(const std::string& path) {
  ProgressLine line;
  return profile::read_profile(
      path, [&](double done) { line.show([&] { return fmt::format("reading the profile, {:.0f}%", 100 * done); }); });
}

void ViewOptions::declare(Command& command, std::initializer_list<std::string_view> names) {
  const std::vector<Option> all{
      {"--by", &by, "peak, unfreed, leaked, direct, count, bytes, temporary, calls, holders or managed", "FIGURE"},
      {"--group", &group, "One entry for each line (the default), function or stack", "KIND"},
      {"--wrapper", &narrowing.wrappers, "An allocator's wrapper, to name its callers instead; may be repeated",
       "REGEX"},
      {"--source", &source, "Show the lines of source"},
      {"--source-dir", &source_folders, "Where the source is now; implies --source, and may be repeated", "FOLDER"},
      {"--top", &top, "How many entries to list; 0 for all", "N"},
      {"--match", &narrowing.match, "Only sites with a matching frame", "REGEX"},
      {"--pid", &narrowing.pid, "Only this process", "PID"},
      {"--program", &narrowing.program, "Only the processes of this program", "NAME"},
      {"--thread", &narrowing.thread, "Only the threads of this id or name", "THREAD"},
      {"--full", &full, "Show every frame, with whole names and paths"}};
  for (const Option& option : all) {
    if (std::ranges::find(names, option.name) != names.end()) command.options.push_back(option);
  }
}

viewer::Narrowing ViewOptions::grouped_narrowing() const {
  viewer::Narrowing grouped = narrowing;
  if (!group.empty()) grouped.grouping = viewer::parse_grouping(group);
  for (const std::string& wrapper : grouped.wrappers) const viewer::Pattern is_valid(wrapper, "--wrapper");
  return grouped;
}

viewer::Listing ViewOptions::listing(int descriptor) const {
  viewer::Listing listing{.full = full, .colour = is_capable_terminal(descriptor) && variable("NO_COLOR").empty()};
  listing.by_holders = by == "holders";
  listing.by_managed = by == "managed";
  if (!by.empty() && !listing.by_holders && !listing.by_managed) listing.by = viewer::parse_measure(by);
  listing.source = source || !source_folders.empty();
  listing.source_folders = source_folders;
  for (const std::string& folder : source_folders) {
    if (std::error_code error; !std::filesystem::is_directory(folder, error)) {
      throw UserError(fmt::format("--source-dir: '{}' is not a folder.", folder));
    }
  }
  if (top >= 0) listing.top = static_cast<size_t>(top);
  return listing;
}

}  // namespace tracelens::cli
