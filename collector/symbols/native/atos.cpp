#include "collector/symbols/native/atos.h"

#include <fmt/format.h>

#include <charconv>
#include <span>
#include <sstream>

#include "base/command_output.h"
#include "base/shell_word.h"

namespace tracelens::symbols {
namespace {

// "inner (in app) (/src/chain.c:6)". With no line it reads "outer (in app) + 8", or is a bare address.
std::optional<Symbol> parse_atos_line(std::string_view line) {
  const size_t module = line.find(" (in ");
  const size_t place = line.find(") (", module);
  const size_t colon = line.rfind(':');
  if (place == std::string_view::npos || colon == std::string_view::npos || colon < place) return std::nullopt;
  Symbol frame{.function = std::string(line.substr(0, module)),
               .file = std::string(line.substr(place + 3, colon - place - 3))};
  std::from_chars(line.data() + colon + 1, line.data() + line.size(), frame.line);
  return frame;
}

// An empty line follows the frames of each address, which come innermost first.
std::vector<std::vector<Symbol>> parse_atos_output(const std::string& text) {
  std::vector<std::vector<Symbol>> answers;
  std::istringstream lines(text);
  bool starts_answer = true;
  for (std::string line; std::getline(lines, line); starts_answer = line.empty()) {
    if (line.empty()) continue;
    if (starts_answer) answers.emplace_back();
    if (std::optional<Symbol> frame = parse_atos_line(line)) answers.back().insert(answers.back().begin(), *frame);
  }
  return answers;
}

}  // namespace

std::optional<std::map<uint64_t, std::vector<Symbol>>> ask_atos(const std::string& path, const MachOImage& image,
                                                                const std::set<uint64_t>& addresses) {
  constexpr size_t kMostAtOnce = 5000;  // A command's length is limited.
  const std::vector<uint64_t> all(addresses.begin(), addresses.end());
  std::map<uint64_t, std::vector<Symbol>> found;
  for (size_t first = 0; first < all.size(); first += kMostAtOnce) {
    const std::span batch = std::span(all).subspan(first, std::min(kMostAtOnce, all.size() - first));
    std::string command = fmt::format("atos -i -fullPath -arch {} -o {}", image.cpu, shell_word(path));
    for (const uint64_t address : batch) command += fmt::format(" {:#x}", address);
    const CommandOutput output = output_of(command + " 2>/dev/null");
    std::vector<std::vector<Symbol>> answers = parse_atos_output(output.text);
    if (output.status != 0 || answers.size() != batch.size()) return std::nullopt;
    for (size_t number = 0; number < batch.size(); ++number) {
      if (!answers[number].empty()) found[batch[number]] = std::move(answers[number]);
    }
  }
  return found;
}

}  // namespace tracelens::symbols
