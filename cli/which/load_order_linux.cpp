#include "cli/which/load_order.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <sstream>

#include "base/descriptor.h"
#include "base/error.h"

namespace tracelens::which {
namespace {

std::string list_libraries(const std::string& loader, const std::string& program) {
  std::array<int, 2> ends{-1, -1};
  int error = pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno;
  Descriptor reader(ends[0]);
  pid_t child = 0;
  if (Descriptor writer(ends[1]); error == 0) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, writer.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, writer.get(), STDERR_FILENO);
    std::array<const char*, 4> words{loader.c_str(), "--list", program.c_str(), nullptr};
    error = posix_spawn(&child, loader.c_str(), &actions, nullptr, const_cast<char**>(words.data()), environ);
    posix_spawn_file_actions_destroy(&actions);
  }
  if (error != 0) {
    throw UserError(fmt::format("cannot start {}, the loader of {}: {}. Run this where the program runs.", loader,
                                program, describe_error(error)));
  }

  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t got = 0; (got = retry([&] { return read(reader.get(), buffer.data(), buffer.size()); })) > 0;) {
    text.append(buffer.data(), got);
  }
  int status = 0;
  retry([&] { return waitpid(child, &status, 0); });
  if (status != 0) {
    throw UserError(fmt::format("the loader cannot start {} ({}). Mend that, for example with LD_LIBRARY_PATH.",
                                program, text.substr(0, text.find('\n'))));
  }
  return text;
}

std::set<std::string> preload_names() {
  std::ostringstream all;
  if (const char* setting = std::getenv("LD_PRELOAD")) all << setting << ' ';
  all << std::ifstream("/etc/ld.so.preload").rdbuf();
  std::string text = all.str();
  std::ranges::replace(text, ':', ' ');
  std::istringstream words(text);
  std::set<std::string> names;
  for (std::string name; words >> name;) names.insert(name);
  return names;
}

}  // namespace

std::vector<Library> load_order(const std::string& loader, const std::string& program) {
  constexpr std::string_view kArrow = " => ";
  std::set<std::string> preloads = preload_names();
  std::vector<Library> libraries;
  std::istringstream lines(list_libraries(loader, program));
  // "<TAB>NAME => PATH (0xADDRESS)", or the same without "NAME => ".
  for (std::string line; std::getline(lines, line);) {
    size_t end = line.rfind(" (0x");
    if (!line.starts_with('\t') || end == std::string::npos) continue;
    std::string entry = line.substr(1, end - 1);
    size_t arrow = entry.find(kArrow);
    std::string path = arrow == std::string::npos ? entry : entry.substr(arrow + kArrow.size());
    if (path.starts_with("linux-vdso.")) continue;  // No file, and not searched.
    libraries.push_back({path, preloads.contains(entry.substr(0, arrow))});
  }
  return libraries;
}

}  // namespace tracelens::which
