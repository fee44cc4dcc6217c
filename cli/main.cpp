#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>
#include <map>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/help.h"

namespace tracelens::cli {
namespace {

using Words = std::vector<std::string>;

constexpr int kUsageStatus = 2;

std::multimap<int, Command (*)()>& registry() {
  static std::multimap<int, Command (*)()> commands;
  return commands;
}

bool is_positional(const Option& option) { return option.name[0] != '-'; }
bool is_program(const Option& option) {
  return is_positional(option) && std::holds_alternative<Words*>(option.target) && !option.is_file_list;
}

CLI::Option* declare(CLI::App& app, const Option& option) {
  if (const auto* flag = std::get_if<bool*>(&option.target)) return app.add_flag(option.name, **flag, option.help);
  if (const auto* text = std::get_if<std::string*>(&option.target)) {
    // An unset shell variable must not quietly switch a limit off.
    return app.add_option(option.name, **text, option.help)->check([](const std::string& value) {
      return value.empty() ? "the value is empty" : "";
    });
  }
  if (const auto* list = std::get_if<Words*>(&option.target)) {
    return app.add_option(option.name, **list, option.help)->allow_extra_args(is_positional(option));
  }
  // CLI11 would read 010 as octal, and clamp what overflows.
  const auto parse = [&option](const std::string& text) {
    int64_t& number = *std::get<int64_t*>(option.target);
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || number < 0) {
      throw UserError(fmt::format("{} takes a whole number from 0 up, not '{}'.", option.name, text));
    }
  };
  return app.add_option_function<std::string>(option.name, parse, option.help);
}

CLI::App& declare(CLI::App& root, const Command& command) {
  CLI::App& app = *root.add_subcommand(command.name, command.summary);
  app.formatter_fn([&command](const CLI::App*, const std::string&, CLI::AppFormatMode) { return help_for(command); });
  for (const Option& option : command.options) {
    declare(app, option)
        ->multi_option_policy(std::holds_alternative<Words*>(option.target) ? CLI::MultiOptionPolicy::TakeAll
                                                                            : CLI::MultiOptionPolicy::TakeLast)
        ->type_name(option.value_name != nullptr ? option.value_name : "")
        ->required(option.required && !is_program(option));
  }
  return app;
}

// Moves the traced program's words out of `words`. CLI11 must not see them: it gives meanings to "++" and "[a,b]".
void take_program(const Command& command, const CLI::App& app, Words& words, Words& program) {
  auto positionals = std::ranges::count_if(command.options, is_positional) - 1;
  size_t next = 1;
  for (; next < words.size() && words[next] != "--"; ++next) {
    if (!words[next].starts_with('-')) {
      if (positionals-- == 0) break;
    } else if (const CLI::Option* option = app.get_option_no_throw(words[next])) {
      if (option->get_items_expected_min() > 0) ++next;
    }
  }
  if (next >= words.size()) return;
  const auto rest = std::span(words).subspan(words[next] == "--" ? next + 1 : next);
  program.assign(rest.begin(), rest.end());
  words.resize(next);
}

int fail(int status, std::string_view message) {
  say(message);
  return status;
}

int dispatch(CLI::App& root, const Command* command, Words words) {
  const Option* program = nullptr;
  if (command != nullptr) {
    const auto found = std::ranges::find_if(command->options, is_program);
    if (found != command->options.end()) program = &*found;
  } else if (!words.empty() && !words[0].starts_with('-')) {
    throw UserError(fmt::format("there is no command '{}'. See 'tracelens --help'.", words[0]));
  }
  if (program != nullptr) take_program(*command, declare(root, *command), words, *std::get<Words*>(program->target));
  if (program == nullptr && command != nullptr) declare(root, *command);

  const std::string advice = command != nullptr ? fmt::format("See 'tracelens {} --help'.", command->name)
                                                : std::string("See 'tracelens --help'.");
  try {
    std::ranges::reverse(words);
    root.parse(words);
  } catch (const CLI::Success& request) {
    return root.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UserError(fmt::format("{}. {}", error.what(), advice));
  }
  if (command == nullptr) throw UserError("name a command first. " + advice);
  if (program != nullptr && program->required && std::get<Words*>(program->target)->empty()) {
    throw UserError("name the program after '--'. " + advice);
  }
  return command->run();
}

int run(Words words) {
  CLI::App root("", "tracelens");
  root.set_version_flag("--version", "tracelens " TRACELENS_VERSION);
  root.require_subcommand(0, 1);
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }

  std::vector<Command> commands;
  for (const auto& [rank, describe] : registry()) commands.push_back(describe());
  root.formatter_fn([&](const CLI::App*, const std::string&, CLI::AppFormatMode) { return help_for_all(commands); });
  const auto found = std::ranges::find(commands, words.empty() ? "" : words[0], &Command::name);
  const Command* chosen = found != commands.end() ? &*found : nullptr;
  const int failure_status = chosen != nullptr ? chosen->failure_status : kUsageStatus;
  try {
    if (chosen == nullptr) {
      for (const Command& command : commands) declare(root, command);
    }
    const int status = dispatch(root, chosen, std::move(words));
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    return fail(failure_status, "cannot write to standard output. Check where it goes, and the free space there.");
  } catch (const std::bad_alloc&) {
    return fail(failure_status, "out of memory.");
  } catch (const std::exception& error) {
    return fail(failure_status, error.what());
  }
}

}  // namespace

void say(std::string_view message) { std::fputs(fmt::format("tracelens: {}\n", printable(message)).c_str(), stderr); }

Registration::Registration(int rank, Command (*describe)()) { registry().emplace(rank, describe); }

}  // namespace tracelens::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a wrongly declared option throws outside the handlers.
int main(int argc, char** argv) { return tracelens::cli::run({argv + std::min(argc, 1), argv + argc}); }
