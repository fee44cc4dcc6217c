#include "cli/help.h"

#include <fmt/format.h>

#include <sstream>

namespace tracelens::cli {
namespace {

constexpr size_t kNameWidth = 28;

std::string row(const std::string& name, const char* help) {
  // Two spaces part a name from its help.
  if (name.size() + 2 > kNameWidth) return fmt::format("  {}\n  {:{}}{}\n", name, "", kNameWidth, help);
  return fmt::format("  {:{}}{}\n", name, kNameWidth, help);
}

std::string options_section(const std::string& rows) {
  return "\nOptions:\n" + row("-h,--help", "Print this help message and exit") + rows;
}

std::string examples_section(const char* examples) {
  if (examples == nullptr || *examples == '\0') return "";
  std::string text = "\nExamples:\n";
  std::istringstream lines(examples);
  for (std::string line; std::getline(lines >> std::ws, line);) text += "  " + line + "\n";
  return text;
}

}  // namespace

std::string help_for(const Command& command) {
  std::string usage = fmt::format("Usage: tracelens {} [OPTIONS]", command.name);
  std::string arguments;
  std::string options;
  for (const Option& option : command.options) {
    const bool is_positional = option.name[0] != '-';
    const bool is_list = std::holds_alternative<std::vector<std::string>*>(option.target);
    const bool is_required = option.required && !(is_positional && is_list);
    std::string name = option.name;
    if (option.value_name != nullptr) name += fmt::format(" {}", option.value_name);
    if (is_list) name += " ...";
    if (is_required) name += " REQUIRED";
    (is_positional ? arguments : options) += row(name, option.help);
    if (!is_positional) continue;
    usage += is_required ? fmt::format(" {}", option.name) : fmt::format(" [{}{}]", option.name, is_list ? "..." : "");
  }
  std::string text = *command.summary != '\0' ? fmt::format("{}\n{}\n", command.summary, usage) : usage + "\n";
  if (!arguments.empty()) text += "\nArguments:\n" + arguments;
  return text + options_section(options) + examples_section(command.examples);
}

std::string help_for_all(const std::vector<Command>& commands) {
  std::string text =
      "Finds out which code allocates a program's memory and makes its calls to libc.\n\n"
      "Usage: tracelens [OPTIONS] [COMMAND]\n";
  text += options_section(row("--version", "Display program version information and exit"));
  text += "\nCommands:\n";
  for (const Command& command : commands) {
    if (*command.summary != '\0') text += row(command.name, command.summary);
  }
  text += examples_section(
      "tracelens run -o app.json -- ./app input.txt\n"
      "tracelens report app.json\n"
      "tracelens view app.json");
  return text + "\n'tracelens COMMAND --help' explains a command.\n";
}

}  // namespace tracelens::cli
