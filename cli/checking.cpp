#include "cli/checking.h"

#include "base/error.h"
#include "base/units.h"
#include "collector/profile/output_file.h"
#include "viewer/check/output.h"

namespace tracelens::cli {
namespace {

std::vector<viewer::Limit> limits_of(const CheckOptions& given) {
  std::vector<viewer::Limit> limits;
  if (!given.max_leaked.empty()) limits.push_back({viewer::kLeaked, parse_size(given.max_leaked, "--max-leaked")});
  if (!given.max_peak.empty()) limits.push_back({viewer::kPeak, parse_size(given.max_peak, "--max-peak")});
  if (!given.max_rss.empty()) limits.push_back({viewer::kRss, parse_size(given.max_rss, "--max-rss")});
  if (given.max_allocations >= 0) limits.push_back({viewer::kCount, static_cast<uint64_t>(given.max_allocations)});
  if (limits.empty()) limits.push_back({viewer::kLeaked, 0});
  limits.push_back(
      {viewer::kBadFrees, static_cast<uint64_t>(std::max<int64_t>(given.max_bad_frees, 0)), given.max_bad_frees < 0});
  return limits;
}

}  // namespace

std::vector<Option> CheckOptions::declare(Command& command) {
  const auto earlier = std::ssize(command.options);
  command.options.insert(
      command.options.end(),
      {{"--max-leaked", &max_leaked, "The most that may be unfreed and unreachable", "SIZE"},
       {"--max-peak", &max_peak, "The highest that the heap may go", "SIZE"},
       {"--max-rss", &max_rss, "The highest that resident memory may go", "SIZE"},
       {"--max-allocations", &max_allocations, "The most allocations", "N"},
       {"--max-bad-frees", &max_bad_frees, "The most frees of pointers that were not live (default 0)", "N"},
       {"--suppress", &suppression_files, "Leaks to ignore, as for LeakSanitizer or valgrind; may be repeated", "FILE"},
       {"--owner", &owners,
        "In .NET, whose leaks count: application, native_libraries, unknown (the default three), runtime, all", "LIST"},
       {"--json", &json, "Print the verdict as JSON"},
       {"--junit", &junit, "Also write the verdict as JUnit XML", "FILE"}});
  view.declare(command, {"--group", "--wrapper", "--source", "--source-dir", "--top", "--pid", "--program", "--full"});
  return {command.options.begin() + earlier, command.options.end()};
}

Check::Check(const CheckOptions& options)
    : options_(options),
      limits_(limits_of(options)),
      owners_(viewer::parse_owners(options.owners)),
      narrowing_(options.view.grouped_narrowing()) {
  options.view.listing();  // It throws for a bad option.
  if (options.junit == "-") throw UserError("--junit: name a file, as standard output is in use.");
  if (!options.junit.empty()) refuse_if_unwritable(options.junit);
  for (const std::string& path : options.suppression_files) {
    if (!options.junit.empty()) refuse_to_overwrite(path, options.junit);
    std::ranges::move(viewer::read_suppressions(path), std::back_inserter(suppressions_));
  }
}

int Check::run(const std::string& profile_path, std::FILE* text_stream) const {
  if (!options_.junit.empty()) refuse_to_overwrite(profile_path, options_.junit);
  profile::Profile profile = load_profile(profile_path);
  viewer::ExcusedLeaks excused =
      viewer::excuse_leaks(profile, viewer::Selection(profile, narrowing_).processes(), suppressions_, owners_);
  const viewer::Query query(profile, narrowing_);
  const viewer::Verdict verdict = viewer::judge(query, limits_, std::move(excused));
  const viewer::Listing listing = options_.view.listing(fileno(text_stream));
  const bool is_unknown = verdict.result == viewer::Result::unknown;

  if (options_.json) {
    write_file("-", [&](const Sink& sink) { viewer::write_json_verdict(query, verdict, listing, sink); });
  } else if (!is_unknown) {
    viewer::write_text_verdict(query, verdict, listing, [&](std::string_view piece) {
      std::fwrite(piece.data(), 1, piece.size(), text_stream);
    });
  }
  if (!options_.junit.empty()) {
    write_file(options_.junit, [&](const Sink& sink) { viewer::write_junit_verdict(query, verdict, listing, sink); });
  }
  if (is_unknown) throw UserError(viewer::why_no_verdict(verdict));
  return verdict.exit_status();
}

}  // namespace tracelens::cli
