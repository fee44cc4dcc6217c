#include "viewer/export/export.h"

#include <fmt/format.h>
#include <unistd.h>

#include <memory>

#include "base/error.h"
#include "base/units.h"
#include "cli/viewing.h"
#include "collector/profile/output_file.h"
#include "viewer/export/holder_stacks.h"
#include "viewer/query/caveats.h"
#include "viewer/query/overview.h"

namespace tracelens::cli {
namespace {

struct Format {
  std::string_view name;
  viewer::Exporter write;
  bool takes_by = false;
  bool takes_labels = false;
  bool has_sites = true;
};

constexpr std::array kFormats{Format{.name = "pprof", .write = viewer::export_pprof, .takes_labels = true},
                              Format{.name = "folded", .write = viewer::export_folded, .takes_by = true},
                              Format{.name = "speedscope", .write = viewer::export_speedscope, .takes_by = true},
                              Format{.name = "perfetto", .write = viewer::export_perfetto, .has_sites = false},
                              Format{.name = "rows", .write = viewer::export_rows, .takes_labels = true}};
constexpr const char* kFormatNames = "pprof, folded, speedscope, perfetto or rows";

struct ExportArguments {
  std::string path;
  std::string format;
  std::string output;
  std::vector<std::string> labels;
  ViewOptions view;
};

const Format& choose_format(const ExportArguments& given) {
  const auto* format = std::ranges::find(kFormats, given.format, &Format::name);
  if (format == kFormats.end()) throw UserError(fmt::format("--format: '{}' is not {}.", given.format, kFormatNames));
  const auto refuse_if = [&](bool is_useless, std::string_view option) {
    if (is_useless) throw UserError(fmt::format("{} means nothing for {}. Leave it out.", option, format->name));
  };
  const bool is_by_holders = given.view.by == "holders" || given.view.by == "managed";
  refuse_if(is_by_holders ? !format->has_sites : !format->takes_by && !given.view.by.empty(), "--by");
  refuse_if(!format->takes_labels && !given.labels.empty(), "--label");
  refuse_if(!format->has_sites && !given.view.narrowing.match.empty(), "--match");
  refuse_if(!format->has_sites && !given.view.narrowing.thread.empty(), "--thread");
  if (format->name == "pprof" && given.output == "-" && isatty(STDOUT_FILENO) == 1) {
    throw UserError("pprof is binary, so not for a terminal. Pass -o with a file.");
  }
  return *format;
}

std::string leak_gap(const profile::Profile& profile, viewer::Narrowing narrowing) {
  narrowing.match.clear();  // It chooses no process, and would be tried on every name again.
  const viewer::Selection selection(profile, narrowing);
  viewer::Overview all;
  for (const uint32_t process : selection.processes()) {
    all.add(profile.processes[process], viewer::heap_totals(profile.processes[process]));
  }
  return all.leak_gap();
}

int export_profile(const ExportArguments& arguments) {
  const Format& format = choose_format(arguments);
  const viewer::Listing listing = arguments.view.listing();
  const bool is_by_holders = listing.by_holders || listing.by_managed;
  const viewer::ExportOptions options{is_by_holders ? viewer::kHeld : listing.by,
                                      viewer::parse_labels(arguments.labels), is_by_holders};
  refuse_to_overwrite(arguments.path, arguments.output);
  const profile::Profile profile = load_profile(arguments.path);
  std::optional<profile::Profile> holders;
  const auto table = listing.by_managed ? viewer::HolderTable::objects : viewer::HolderTable::blocks;
  if (is_by_holders) holders = viewer::holders_as_stacks(profile, arguments.view.narrowing, table);
  write_file(arguments.output, [&](const Sink& sink) {
    ProgressLine progress;
    uint64_t written = 0;
    format.write(holders ? *holders : profile, arguments.view.narrowing, options, [&](std::string_view piece) {
      sink(piece);
      written += piece.size();
      // Standard output may reach the same terminal.
      if (arguments.output != "-") progress.show([&] { return "written " + format_size(written); });
    });
  });
  std::vector<std::string> notes = viewer::caveats(profile);
  // The other formats have no leaks, or say of each process whether it knows them.
  if (options.by ? options.by->is_leak() : format.name == "speedscope") {
    const std::string gap = leak_gap(profile, arguments.view.narrowing);
    if (!gap.empty()) notes.push_back("leaks may be missing, as " + gap);
  }
  for (const std::string& note : notes) say(note);
  return 0;
}

Command describe_export() {
  const auto arguments = std::make_shared<ExportArguments>();
  Command command{
      "export",
      "Write a profile for pprof, a flame graph tool, Perfetto or a database",
      "tracelens export app.json --format pprof -o heap.pb\n"
      "tracelens export app.json --format folded --by count -o - | flamegraph.pl > counts.svg\n"
      "tracelens export app.json --format rows --label release=1.4 -o rows.jsonl",
      {{"PROFILE", &arguments->path, "A profile or a snapshot", nullptr, true},
       {"--format", &arguments->format, kFormatNames, "NAME", true},
       {"-o,--output", &arguments->output, "Where to write it; - for standard output", "FILE", true},
       {"--label", &arguments->labels, "A column of rows, or a tag of pprof; may be repeated", "KEY=VALUE"}},
      [arguments] { return export_profile(*arguments); }};
  arguments->view.declare(command, {"--by", "--match", "--pid", "--program", "--thread", "--wrapper"});
  return command;
}

const Registration kExport(60, describe_export);

}  // namespace
}  // namespace tracelens::cli
