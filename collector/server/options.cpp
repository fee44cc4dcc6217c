#include "collector/server/options.h"

#include <fmt/format.h>

#include <sstream>
#include <vector>

#include "base/environment.h"
#include "base/error.h"
#include "base/units.h"
#include "collector/platform/platform.h"

namespace tracelens::server {
namespace {

using protocol::Group;

constexpr std::pair<const char*, Group> kGroups[] = {{"identity", Group::identity},
                                                     {"process", Group::process},
                                                     {"file", Group::file},
                                                     {"network", Group::network},
                                                     {"loader", Group::loader}};

[[noreturn]] void refuse_call(const std::string& name) {
  std::string known;
  for (const protocol::FunctionInfo& function : protocol::kFunctions) {
    if (function.group >= Group::identity) known += fmt::format(" {}", function.name);
  }
  throw UserError(
      fmt::format("--calls: unknown name \"{}\". Use the groups identity, process, file, network, loader, "
                  "all and none, or the functions{}.",
                  name, known));
}

void select_calls(const std::string& list, protocol::Settings& settings) {
  std::istringstream names(list);
  for (std::string name; std::getline(names >> std::ws, name, ',');) {
    name.erase(name.find_last_not_of(' ') + 1);
    std::optional<Group> group;
    for (const auto& [group_name, value] : kGroups) {
      if (name == group_name) group = value;
    }
    bool is_known = group || name == "none" || name.empty();
    for (size_t number = 0; number < protocol::kFunctionCount; ++number) {
      const protocol::FunctionInfo& function = protocol::kFunctions[number];
      if (function.group >= Group::identity && (name == "all" || name == function.name || function.group == group)) {
        is_known = settings.traced[number] = true;
      }
    }
    if (!is_known) refuse_call(name);
  }
  for (size_t number = 0; number < protocol::kFunctionCount; ++number) {
    settings.traced[number] |= protocol::kFunctions[number].group == Group::mapping;
  }
}

protocol::Unwinder parse_unwinder(const std::string& name) {
  if (name == "fast") return protocol::Unwinder::fast;
  if (name == "libunwind") return protocol::Unwinder::libunwind;
  if (name == "verify") return protocol::Unwinder::verify;
  throw UserError(fmt::format("--unwinder: unknown name \"{}\". Use fast, libunwind or verify.", name));
}

uint64_t parse_bounded_size(const std::string& text, const char* option, uint64_t least, uint64_t most) {
  const uint64_t size = parse_size(text, option);
  if (size >= least && size <= most) return size;
  throw UserError(fmt::format("{}: {} is out of range. Give a size from {} to {}.", option, text, format_size(least),
                              format_size(most)));
}

}  // namespace

Options Options::from_environment() {
  Options options;
  options.output = variable("TRACELENS_OUTPUT");
  options.events = variable("TRACELENS_EVENTS");
  options.delay_ns = parse_duration(variable("TRACELENS_DELAY", "0"), "--delay");
  const std::string budget = variable("TRACELENS_MAX_MEMORY");
  options.max_memory = budget.empty() ? platform::memory_limit() / 4
                                      : parse_bounded_size(budget, "--max-memory", 16 << 20, uint64_t{1} << 50);
  options.triggers = TriggerOptions::from_environment();
  options.patches_code = variable("TRACELENS_NO_PATCH", "0") == "0";

  protocol::Settings& settings = options.settings;
  if (const std::string gap = variable("TRACELENS_SAMPLE"); !gap.empty()) {
    settings.sample_bytes = parse_bounded_size(gap, "--sample", 1, uint64_t{1} << 32);
  }
  platform::fill_randomly(&settings.seed, sizeof settings.seed);
  if (const std::string seed = variable("TRACELENS_SEED"); !seed.empty())
    settings.seed = std::hash<std::string>()(seed);
  settings.unwinder = parse_unwinder(variable("TRACELENS_UNWINDER", "fast"));
  settings.scans_at_exit = variable("TRACELENS_NO_SCAN", "0") == "0";
  settings.clears_every_block = variable("TRACELENS_CLEAR_ALL", "0") != "0";
  settings.traces_python = variable("TRACELENS_NO_PYTHON", "0") == "0";
  settings.exit_wait_ns = parse_duration(variable("TRACELENS_EXIT_WAIT", "5s"), "--exit-wait");
  settings.waits = variable("TRACELENS_WAIT", "0") != "0";
  settings.log = variable("TRACELENS_LOG", "0") != "0";
  settings.events = !options.events.empty();
  select_calls(variable("TRACELENS_CALLS", "identity,process"), settings);
  return options;
}

}  // namespace tracelens::server
