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

}  // namespace tracelens::platform
