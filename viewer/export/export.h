// A profile in the formats of other tools.
#pragma once

#include <optional>

#include "base/sink.h"
#include "viewer/query/query.h"

namespace tracelens::viewer {

using Labels = std::vector<std::pair<std::string, std::string>>;

struct ExportOptions {
  std::optional<Measure> by;
  Labels labels;
  bool of_holders = false;  // The profile is one from holders_as_stacks().
};

using Exporter = void (*)(const Profile& profile, const Narrowing& narrowing, const ExportOptions& options,
                          const Sink& sink);

void export_pprof(const Profile& profile, const Narrowing& narrowing, const ExportOptions& options, const Sink& sink);
void export_folded(const Profile& profile, const Narrowing& narrowing, const ExportOptions& options, const Sink& sink);
void export_speedscope(const Profile& profile, const Narrowing& narrowing, const ExportOptions& options,
                       const Sink& sink);
void export_perfetto(const Profile& profile, const Narrowing& narrowing, const ExportOptions& options,
                     const Sink& sink);
void export_rows(const Profile& profile, const Narrowing& narrowing, const ExportOptions& options, const Sink& sink);

// From "key=value" words. Throws UserError unless each key can be the name of a new column.
Labels parse_labels(const std::vector<std::string>& words);

}  // namespace tracelens::viewer
