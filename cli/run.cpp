#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "base/error.h"
#include "cli/checking.h"
#include "cli/launch/run.h"
#include "cli/recording_options.h"
#include "viewer/report/summary.h"

namespace tracelens::cli {
namespace {

struct Setting {
  const char* option;
  const char* variable;
  const char* value_name;
  const char* help;
};

constexpr Setting kSettings[] = {
    {"-o,--output", "TRACELENS_OUTPUT", "FILE", "The profile. %p, %h and %t stand for pid, host and time"},
    {"--calls", "TRACELENS_CALLS", "LIST", "Functions or groups: identity, process, file, network, loader, all, none"},
    {"--events", "TRACELENS_EVENTS", "FILE", "Also write every event in order, as JSON Lines"},
    {"--sample", "TRACELENS_SAMPLE", "SIZE", "Record one allocation per SIZE bytes on average"},
    {"--delay", "TRACELENS_DELAY", "TIME", "Start recording later"},
    {"--unwinder", "TRACELENS_UNWINDER", "NAME", "fast (default), libunwind, or verify, which compares the two"},
    {"--max-memory", "TRACELENS_MAX_MEMORY", "SIZE", "The collector's budget (default: a quarter of the memory limit)"},
    {"--exit-wait", "TRACELENS_EXIT_WAIT", "TIME",
     "Hold an exiting process this long at most for its leak scan (default 5s; 0: no limit)"},
    {"--snapshot-every", "TRACELENS_SNAPSHOT_EVERY", "TIME",
     "Write NAME.snapshot.N.json beside the profile this often"},
    {"--snapshot-at", "TRACELENS_SNAPSHOT_AT", "SIZE",
     "Write one with holders when a process's RSS passes SIZE, or a share of the container's limit such as 90%"},
    {"--snapshot-keep", "TRACELENS_SNAPSHOT_KEEP", "N",
     "Keep this many of each kind: the first and the newest (default 20)"},
};

constexpr Setting kSwitches[] = {
    {"--log", "TRACELENS_LOG", nullptr, "Also print a line on stderr at each call"},
    {"--no-python", "TRACELENS_NO_PYTHON", nullptr, "Trace a Python interpreter as any native program"},
    {"--no-cache", "TRACELENS_NO_CACHE", nullptr, "Keep no unpacked debug information in ~/.cache/tracelens"},
    {"--no-scan", "TRACELENS_NO_SCAN", nullptr, "Do not look for leaks when a process exits"},
    {"--clear-all", "TRACELENS_CLEAR_ALL", nullptr,
     "Clear the old pointers in every reused block, whatever it costs. --check implies it"},
    {"--no-gc-events", "TRACELENS_NO_GC_EVENTS", nullptr, "Do not listen to the events of .NET's garbage collector"},
    {"--no-patch", "TRACELENS_NO_PATCH", nullptr, "Do not patch linked-in allocators, or Python before 3.13"},
};

struct RunArguments {
  RecordingOptions recording;
  bool waits = false;
  bool check = false;
  CheckOptions check_options;
  std::vector<Option> declared_check_options;
  std::vector<std::string> command;
};

void refuse_dash(const char* variable, const std::string& option) {
  const char* path = std::getenv(variable);
  if (path == nullptr || std::string_view(path) != "-") return;
  throw UserError(
      option + ": cannot write to '-', as standard output is the program's. Name a file, or /dev/stdout to share it.");
}

// `dotnet test` kills its test host 100 ms after asking it to exit, which is too short for a leak scan.
void give_test_host_time(const std::vector<std::string>& command) {
  if (command.size() < 2 || std::filesystem::path(command[0]).filename() != "dotnet") return;
  if (command[1] == "test" || command[1] == "vstest") setenv("VSTEST_TESTHOST_SHUTDOWN_TIMEOUT", "60000", 0);
}

bool was_given(const Option& option) {
  if (const auto* flag = std::get_if<bool*>(&option.target)) return **flag;
  if (const auto* number = std::get_if<int64_t*>(&option.target)) return **number >= 0;
  if (const auto* text = std::get_if<std::string*>(&option.target)) return !(*text)->empty();
  return !std::get<std::vector<std::string>*>(option.target)->empty();
}

// A limit that was quietly ignored would pass every build.
void refuse_idle_check_options(const RunArguments& arguments) {
  const auto& options = arguments.declared_check_options;
  const auto given = std::ranges::find_if(options, was_given);
  if (given != options.end()) throw UserError(std::string(given->name) + " needs --check. Add that, or leave it out.");
}

// As `check` would exit. Its text goes to stderr, since standard output is the program's.
int check_outcome(const Check& check, const launch::Outcome& outcome) {
  constexpr int kNoVerdict = 2;
  if (!outcome.failure.empty()) return kNoVerdict;
  try {
    // The check would skip the descendants that it has killed, and pass.
    if (outcome.late_signal != 0) {
      throw UserError(
          fmt::format("cannot check: signal {} came after the program's end, before the verdict. Run it again.",
                      outcome.late_signal));
    }
    if (!std::filesystem::is_regular_file(outcome.path)) {
      throw UserError("cannot check: " + outcome.path + " cannot be read back. Give -o a file.");
    }
    return check.run(outcome.path, stderr);
  } catch (const UserError& error) {
    say(error.what());
    return kNoVerdict;
  }
}

int run_program(const RunArguments& arguments) {
  if (!arguments.check) refuse_idle_check_options(arguments);
  const Check check(arguments.check_options);
  arguments.recording.put_in_environment();
  if (arguments.check) setenv("TRACELENS_CLEAR_ALL", "1", 1);
  if (arguments.waits) setenv("TRACELENS_WAIT", "1", 1);
  give_test_host_time(arguments.command);
  std::vector<std::string> later_outputs = {arguments.check_options.junit};
  if (arguments.check_options.json) later_outputs.emplace_back("/dev/stdout");
  const launch::Outcome outcome = launch::run(
      arguments.command, viewer::run_summary, [] { say("writing the profile..."); }, later_outputs);
  std::fputs(outcome.summary.c_str(), stderr);
  say(outcome.failure.empty() ? "wrote " + outcome.path : outcome.failure);
  const int verdict = arguments.check ? check_outcome(check, outcome) : 0;
  return outcome.exit_status != 0 ? launch::end_like_program(outcome) : verdict;
}

const Registration kRun(0, [] {
  auto arguments = std::make_shared<RunArguments>();
  Command command{"run",
                  "Trace a program and all that it starts, and write a profile",
                  "tracelens run -- ./app --its-option\n"
                  "tracelens run -o build.json -- make -j8\n"
                  "tracelens run --check --suppress lsan.supp -- ./unit_tests\n"
                  "tracelens run --calls file,network --log -- curl localhost\n"
                  "tracelens run --sample 512KiB --delay 30s -- ./server",
                  {},
                  [arguments] { return run_program(*arguments); },
                  125};
  arguments->recording.declare(command);
  command.options.push_back(
      {"--wait", &arguments->waits, "Record nothing until 'attach' or 'resume', and cost next to nothing until then"});
  command.options.push_back({"--check", &arguments->check,
                             "If the program exits 0, exit as 'tracelens check' would, with the options below"});
  arguments->declared_check_options = arguments->check_options.declare(command);
  command.options.push_back({"COMMAND", &arguments->command, "The program and its arguments", nullptr, true});
  return command;
});

}  // namespace

void RecordingOptions::declare(Command& command) {
  values_.resize(std::size(kSettings));
  for (size_t number = 0; number < std::size(kSettings); ++number) {
    const Setting& setting = kSettings[number];
    command.options.push_back({setting.option, &values_[number], setting.help, setting.value_name});
  }
  switches_ = std::make_unique<bool[]>(std::size(kSwitches));
  for (size_t number = 0; number < std::size(kSwitches); ++number) {
    command.options.push_back({kSwitches[number].option, &switches_[number], kSwitches[number].help});
  }
}

void RecordingOptions::put_in_environment() const {
  for (size_t number = 0; number < std::size(kSettings); ++number) {
    if (!values_[number].empty()) setenv(kSettings[number].variable, values_[number].c_str(), 1);
  }
  for (size_t number = 0; number < std::size(kSwitches); ++number) {
    if (switches_[number]) setenv(kSwitches[number].variable, "1", 1);
  }
  refuse_dash("TRACELENS_OUTPUT", "-o");
  refuse_dash("TRACELENS_EVENTS", "--events");
}

const char* RecordingOptions::first_given() const {
  for (size_t number = 1; number < std::size(kSettings); ++number) {
    if (!values_[number].empty()) return kSettings[number].option;
  }
  for (size_t number = 0; number < std::size(kSwitches); ++number) {
    if (switches_[number]) return kSwitches[number].option;
  }
  return nullptr;
}

}  // namespace tracelens::cli
