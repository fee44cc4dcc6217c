#include "cli/launch/run_program.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "cli/launch/witness.h"

namespace tracelens::launch {

// Only `run` has witnesses, and its oldest child is the program.
std::optional<int64_t> program_of_run(int64_t pid) {
  std::ifstream list(fmt::format("/proc/{0}/task/{0}/children", pid));
  const std::vector<int64_t> children(std::istream_iterator<int64_t>(list), {});
  const bool is_run = std::ranges::any_of(children, [](int64_t child) {
    std::string name;
    std::getline(std::ifstream(fmt::format("/proc/{}/comm", child)), name);
    return name == kWitnessName;
  });
  return is_run ? std::optional(children.front()) : std::nullopt;
}

}  // namespace tracelens::launch
