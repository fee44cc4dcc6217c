#include <algorithm>

#include "base/text.h"
#include "viewer/export/export.h"
#include "viewer/export/flames.h"

namespace tracelens::viewer {
namespace {

// The format has no escapes: a semicolon would start a frame, and a newline a stack.
std::string as_frame(std::string_view name) {
  std::string frame = printable(name);
  std::ranges::replace(frame, ';', ':');
  return frame;
}

}  // namespace

void export_folded(const Profile& profile, const Narrowing& narrowing, const ExportOptions& options, const Sink& sink) {
  const Measure by = options.by.value_or(profile.snapshot ? kUnfreed : kPeak);
  const Flames flames(profile, narrowing);
  flames.require(by);
  std::vector<std::string> names(profile.strings.size());
  std::ranges::transform(profile.strings, names.begin(), as_frame);
  std::string line;
  flames.for_each(by, [&](std::string_view program, const Site& site, uint64_t weight) {
    // The only place that this format has for a remark is a frame.
    line = profile.sample_bytes > 0 && by != kCalls ? "[estimated];" : "";
    if (!program.empty()) line.append(as_frame(program)).push_back(';');
    const auto frames = frames_of(profile, site.stack);
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
      line.append(names[index(profile[*frame].function)]).push_back(';');
    }
    line.append(names[index(site.function)]).append(" ").append(std::to_string(weight)).push_back('\n');
    sink(line);
  });
}

}  // namespace tracelens::viewer
