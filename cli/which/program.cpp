#include "cli/which/program.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "base/descriptor.h"
#include "base/error.h"
#include "collector/platform/program_path.h"
#include "collector/symbols/native/input_file.h"
#include "collector/symbols/native/origin.h"

namespace tracelens::which {
namespace {

namespace fs = std::filesystem;

constexpr int kMostInterpreters = 5;
constexpr uint64_t kLongestFirstLine = 256;

std::string on_path(const std::string& command) {
  if (command.find('/') != std::string::npos) return command;
  const std::optional<std::string> path = platform::find_program(command);
  if (path && access(path->c_str(), X_OK) == 0) return *path;
  throw UserError(fmt::format("there is no program '{0}' on PATH. For one in this folder, write ./{0}.", command));
}

// Empty if the file is no script.
std::string interpreter_of(const symbols::InputFile& file) {
  std::string start = file.read(0, std::min(file.size(), kLongestFirstLine));
  if (!start.starts_with("#!")) return {};
  std::istringstream words(start.substr(2, start.find('\n') - 2));
  std::string interpreter;
  words >> interpreter;
  if (symbols::base_name(interpreter) != "env") return interpreter;
  for (std::string word; words >> word;) {
    if (!word.starts_with('-') && word.find('=') == std::string::npos) return word;
  }
  return interpreter;
}

}  // namespace

Program find_program(const std::string& command) {
  std::string name = command;
  for (int depth = 0; depth <= kMostInterpreters; ++depth) {
    std::error_code error;
    std::string path = fs::canonical(on_path(name), error);
    if (error) throw UserError(fmt::format("cannot open {}: {}. Check the path.", name, describe_error(error.value())));
    std::optional<symbols::InputFile> file = symbols::InputFile::open(path);
    if (!file) throw UserError(fmt::format("{} is not a readable file. Name a program.", name));
    name = interpreter_of(*file);
    if (name.empty()) return {path, depth > 0};
  }
  throw UserError(fmt::format("the '#!' lines of {} never lead to an executable. Name the interpreter.", command));
}

}  // namespace tracelens::which
