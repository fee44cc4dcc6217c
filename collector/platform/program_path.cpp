#include "collector/platform/program_path.h"

#include <unistd.h>

#include <filesystem>
#include <sstream>

namespace tracelens::platform {

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* path = std::getenv("PATH");
  std::istringstream folders(std::string(path != nullptr ? path : "/bin:/usr/bin") + ":");
  std::optional<std::string> first;
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::string file = (folder.empty() ? "." : folder) + "/" + name;
    if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) continue;
    if (access(file.c_str(), X_OK) == 0) return file;
    if (!first) first = file;
  }
  return first;
}

std::string find_link_to_program(const std::string& executable, const std::string& first_argument,
                                 const std::string& working_folder) {
  namespace fs = std::filesystem;
  if (fs::path(first_argument).filename() == fs::path(executable).filename()) return "";
  const auto is_link = [&](const fs::path& path) {
    std::error_code ignored;
    return fs::equivalent(path, executable, ignored);
  };
  const bool has_folder = first_argument.find('/') != std::string::npos;
  fs::path link = (has_folder ? fs::path(working_folder) : fs::path(executable).parent_path()) / first_argument;
  if (!has_folder && !is_link(link)) link = find_program(first_argument).value_or("");
  // /proc/self/exe names no program.
  return is_link(link) && !link.string().starts_with("/proc/") ? link.lexically_normal().string() : "";
}

}  // namespace tracelens::platform
