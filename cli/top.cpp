#include <fmt/format.h>
#include <sys/ioctl.h>

#include <atomic>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "base/error.h"
#include "cli/launch/attachment.h"
#include "cli/launch/background_run.h"
#include "cli/viewing.h"
#include "collector/platform/platform.h"
#include "collector/profile/output_file.h"
#include "viewer/report/summary.h"
#include "viewer/top/tables.h"
#include "viewer/top/top.h"

namespace tracelens::cli {
namespace {

struct TopArguments {
  std::string pid;
  bool once = false;
  std::string sort = "live";
  ViewOptions listing;
  std::string output;
  std::vector<std::string> command;

  bool is_live() const { return !once && is_capable_terminal(STDOUT_FILENO); }
};

profile::LiveOrder parse_order(const std::string& name) {
  using enum profile::LiveOrder;
  if (name == "live") return live_bytes;
  if (name == "growth") return growth;
  if (name == "rate") return allocations;
  if (name == "bytes") return allocated_bytes;
  if (name == "blocks") return live_blocks;
  throw UserError(fmt::format("--sort: unknown name '{}'. Use live, growth, rate, bytes or blocks.", name));
}

profile::LiveQuery first_query(const TopArguments& arguments) {
  constexpr uint64_t kDefaultRows = 20;
  const int64_t top = arguments.listing.top;
  profile::LiveQuery query{.order = parse_order(arguments.sort)};
  query.most_rows = top < 0 ? kDefaultRows : top == 0 ? UINT64_MAX : top;
  platform::fill_randomly(&query.viewer, sizeof query.viewer);
  return query;
}

viewer::LiveSource source_for(const launch::TracedProcess& process, std::string quit_label) {
  const auto has_ended = [handle = std::make_shared<platform::ProcessHandle>(process.pid)] {
    return handle->has_ended();
  };
  const auto ask = [process, has_ended, has_answered = std::make_shared<std::atomic<bool>>()](
                       const profile::LiveQuery& query) -> std::optional<profile::LiveView> {
    try {
      profile::LiveView view = launch::take_live_view(process, query);
      *has_answered = true;
      return view;
    } catch (const launch::CollectorGone&) {
      // A collector ends with its last process, or at `detach`, and that is no error.
      if (*has_answered || has_ended()) return std::nullopt;
      throw;
    } catch (const UserError&) {
      if (has_ended()) return std::nullopt;
      throw;
    }
  };
  const auto write_snapshot = [name = process.session_name](const profile::LiveProcessRow& row, bool with_holders) {
    const launch::TracedProcess chosen{
        .pid = row.pid, .own_pid = row.own_pid, .session_name = name, .start_ticks = row.start_ticks};
    const std::string program = row.command.empty() ? "" : std::filesystem::path(row.command.front()).filename();
    OutputFile file = OutputFile::claim_default(".", program + ".snapshot", row.pid);
    file.replace(launch::take_snapshot(chosen, with_holders ? protocol::Verb::holders : protocol::Verb::snapshot));
    return std::filesystem::path(file.path()).filename().string();
  };
  return {ask, write_snapshot, has_ended, std::move(quit_label)};
}

size_t output_columns() {
  constexpr size_t kColumnsOfFile = 160;
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : kColumnsOfFile;
}

viewer::TopEnding watch(const TopArguments& arguments, const viewer::LiveSource& source,
                        const profile::LiveQuery& query) {
  viewer::TopEnding ending = arguments.is_live() ? watch_live(source, query) : watch_once(source, query);
  // The screen is gone, and the last figures of a program that has died are the ones that matter.
  if (ending.last_view && (!arguments.is_live() || ending.has_program_ended)) {
    std::vector<profile::LiveRow>& rows = ending.last_view->rows;
    rows.resize(std::min<uint64_t>(rows.size(), query.most_rows));
    viewer::Terminal out([](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); },
                         arguments.listing.listing().colour);
    print_live_view(*ending.last_view, ending.order, output_columns(), out);
    std::fflush(stdout);
  }
  for (const std::string& message : ending.messages) say(message);
  if (ending.has_program_ended && arguments.command.empty()) {
    say(source.has_ended() ? "the process has ended" : "the recording has ended");
  }
  return ending;
}

void report_outcome(const launch::Outcome& outcome) {
  std::fputs(outcome.summary.c_str(), stderr);
  say(outcome.failure.empty() ? "wrote " + outcome.path : outcome.failure);
}

int watch_running(const TopArguments& arguments) {
  const profile::LiveQuery query = first_query(arguments);
  const int64_t pid = launch::parse_pid(arguments.pid);
  std::string dead_session;
  std::optional<launch::Attachment> attachment;
  if (!launch::find_live_session(pid, dead_session)) {
    if (!arguments.output.empty()) setenv("TRACELENS_OUTPUT", arguments.output.c_str(), 1);
    attachment.emplace(pid, protocol::Verb::snapshot, viewer::run_summary, dead_session);
  } else if (!arguments.output.empty()) {
    throw UserError("-o is for a program that top starts or attaches to. Leave it out.");
  }
  const char* quit_label = attachment ? "Detach and quit. The program goes on" : "Quit. The program goes on";
  const viewer::TopEnding ending = watch(arguments, source_for(launch::find_traced_process(pid), quit_label), query);
  if (attachment) report_outcome(attachment->detach());
  return ending.last_view || arguments.is_live() ? 0 : 2;
}

int watch_started(const TopArguments& arguments) {
  profile::LiveQuery query = first_query(arguments);
  if (!arguments.output.empty()) setenv("TRACELENS_OUTPUT", arguments.output.c_str(), 1);
  launch::BackgroundRun run(arguments.command, viewer::run_summary, report_outcome, arguments.is_live());
  query.pid = run.program().pid;
  const viewer::TopEnding ending =
      watch(arguments, source_for(run.program(), "Quit, and end the program with SIGTERM"), query);
  if (ending.has_program_ended) run.note_exit();
  const int status =
      run.finish([&] { say(fmt::format("waiting for process {} to end, and for its profile...", query.pid)); });
  return ending.has_not_joined ? 2 : status;
}

int run_top(const TopArguments& arguments) {
  if (arguments.pid.empty() == arguments.command.empty()) {
    throw UserError("give either a process id, or a program after '--'. See 'tracelens top --help'.");
  }
  return arguments.command.empty() ? watch_running(arguments) : watch_started(arguments);
}

const Registration kTop(79, [] {
  const auto arguments = std::make_shared<TopArguments>();
  return Command{
      "top",
      "Watch a running program's memory, line by line",
      "tracelens top 4711\n"
      "tracelens top 4711 --once --sort growth\n"
      "tracelens top -- ./app --its-option",
      {{"PID", &arguments->pid, "The process. If it is not being traced, top attaches to it"},
       {"--once", &arguments->once, "Print one table after a second, and exit"},
       {"--sort", &arguments->sort, "live (default), growth, rate, bytes or blocks", "FIGURE"},
       {"--top", &arguments->listing.top, "How many lines to print (default 20); 0 for all", "N"},
       {"-o,--output", &arguments->output, "The profile of a program that top starts or attaches to", "FILE"},
       {"COMMAND", &arguments->command, "A program to start, and its arguments. Quitting ends it"}},
      [arguments] { return run_top(*arguments); }};
});

}  // namespace
}  // namespace tracelens::cli
