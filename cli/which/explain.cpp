#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/which/which.h"
#include "collector/symbols/native/origin.h"

namespace tracelens::which {
namespace {

std::string place(const Definition& definition) {
  std::string text = printable(definition.path);
  if (!definition.version.empty()) text += ", version " + printable(definition.version);
  if (definition.source == Source::preload) text += " (preloaded)";
  if (definition.source == Source::program) text += " (the program itself)";
  return text;
}

std::string explain_definitions(const Answer& answer) {
  const std::vector<Definition>& all = answer.definitions;
  // The C library can be followed by a library that it hides, which then interposes nothing.
  auto origin = std::ranges::find_if(all, [](const Definition& definition) {
    return symbols::module_origin(definition.path, false) == profile::Origin::runtime;
  });
  if (origin == all.end()) --origin;

  std::string text = fmt::format("  defined in     {}\n", place(*origin));
  if (origin->indirect) text += "                 which picks one of several implementations for the CPU\n";
  if (origin == all.begin()) text += "  interposed by  nothing\n";
  for (auto other = all.begin(); other != all.end(); ++other) {
    if (other < origin) text += fmt::format("  interposed by  {}\n", place(*other));
    if (other > origin) text += fmt::format("  hidden copy in {}\n", place(*other));
  }
  return text + fmt::format("  calls go to    {}\n", printable(all.front().path));
}

}  // namespace

std::string explain(const Answer& answer) {
  std::string function = printable(answer.function);
  std::string program = printable(answer.program) + (answer.is_script ? " (the script's interpreter)" : "");
  if (answer.is_static) {
    return fmt::format(
        "{} is statically linked: if it uses {}, it has its own copy.\n"
        "No loader takes part in starting it, so nothing can interpose that copy, and tracelens cannot trace it.\n"
        "To trace it, link it without -static.\n",
        program, function);
  }
  if (answer.definitions.empty()) {
    return fmt::format(
        "Nothing that {} loads at its start exports {}.\n"
        "It may come from a library that is loaded later, or be private to one. Give a C++ name mangled.\n",
        program, function);
  }
  std::string text = fmt::format("{} in {}\n{}", function, program, explain_definitions(answer));
  if (answer.is_privileged)
    text += "It is setuid or setgid: where that changes its user or group, LD_PRELOAD is ignored.\n";
  return text;
}

}  // namespace tracelens::which
