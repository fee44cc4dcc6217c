#include "collector/symbolize/debug_folders.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/descriptor.h"
#include "base/error.h"
#include "collector/symbols/native/bytes.h"
#include "collector/symbols/native/origin.h"

namespace tracelens::symbolize {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// Links to folders are followed, each folder once.
void list_files(const fs::path& path, std::set<fs::path>& seen, std::vector<fs::path>& files) {
  if (is_file(path)) return files.push_back(path);
  std::error_code error;
  if (!seen.insert(fs::canonical(path, error)).second) return;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator(); entry.increment(error)) {
    list_files(entry->path(), seen, files);
  }
}

// Why a file is not the debug file for a build id, or "".
std::string why_refused(const std::string& path, const std::string& build_id) {
  if (access(path.c_str(), R_OK) != 0) return fmt::format("{} cannot be read: {}", path, describe_error(errno));
  const std::vector<symbols::FileContents> modules = symbols::identify_file(path);
  if (modules.empty() || std::ranges::any_of(modules, &symbols::FileContents::is_cut_off)) {
    return fmt::format("{} is cut off or damaged", path);
  }
  const auto matches = [&](const auto& module) { return symbols::to_hex(module.build_id) == build_id; };
  if (std::ranges::any_of(modules, matches)) return "";
  if (modules.front().build_id.empty()) return fmt::format("{} is refused, as it has no build id", path);
  return fmt::format("{} is refused, as its build id differs: {}", path, symbols::to_hex(modules.front().build_id));
}

}  // namespace

DebugFolders::DebugFolders(std::vector<std::string> folders) : folders_(std::move(folders)) {
  for (const std::string& folder : folders_) {
    if (access(folder.c_str(), R_OK) == 0) continue;
    throw UserError(
        fmt::format("--debug-dir: cannot read {}: {}. Name a folder of debug files.", folder, describe_error(errno)));
  }
}

// The layouts of /usr/lib/debug and of debuginfod's cache.
std::vector<std::string> DebugFolders::usual_paths(const std::string& build_id) const {
  const std::string split = fmt::format("{}/{}", build_id.substr(0, 2), build_id.substr(2));
  std::vector<std::string> paths;
  for (const fs::path folder : folders_) {
    for (const fs::path& path : {folder / ".build-id" / (split + ".debug"), folder / ".build-id" / split,
                                 folder / (split + ".debug"), folder / build_id / "debuginfo"}) {
      if (is_file(path)) paths.push_back(path);
    }
  }
  return paths;
}

const std::multimap<std::string, std::string>& DebugFolders::by_name() {
  if (by_name_) return *by_name_;
  by_name_.emplace();
  std::set<fs::path> seen;
  for (const std::string& folder : folders_) {
    std::vector<fs::path> files;
    list_files(folder, seen, files);
    std::ranges::sort(files);
    for (const fs::path& file : files) by_name_->emplace(file.filename(), file);
  }
  return *by_name_;
}

const std::multimap<std::string, DebugFolders::Found>& DebugFolders::by_build_id() {
  if (by_build_id_) return *by_build_id_;
  by_build_id_.emplace();
  for (const auto& [name, path] : by_name()) {
    for (const symbols::FileContents& contents : symbols::identify_file(path)) {
      by_build_id_->emplace(symbols::to_hex(contents.build_id), Found{path, contents});
    }
  }
  return *by_build_id_;
}

std::vector<std::string> DebugFolders::with_build_id(const std::string& build_id) {
  // A store of debug files can be too large to read through.
  for (const std::string& path : usual_paths(build_id)) {
    for (const symbols::FileContents& contents : symbols::identify_file(path)) {
      const bool is_complete = contents.source == profile::NameSource::dwarf && !contents.is_cut_off;
      if (is_complete && symbols::to_hex(contents.build_id) == build_id) return {path};
    }
  }
  std::multimap<profile::NameSource, std::string, std::greater<>> ranked;
  for (auto [found, end] = by_build_id().equal_range(build_id); found != end; ++found) {
    if (!found->second.contents.is_cut_off) ranked.emplace(found->second.contents.source, found->second.path);
  }
  std::vector<std::string> paths;
  for (const auto& [source, path] : ranked) paths.push_back(path);
  return paths;
}

std::vector<std::string> DebugFolders::with_name(const std::string& file_name) {
  std::vector<std::string> paths;
  for (auto [found, end] = by_name().equal_range(file_name); found != end; ++found) paths.push_back(found->second);
  return paths;
}

std::string DebugFolders::refusal(const profile::Module& module) {
  std::vector<std::string> paths = usual_paths(module.build_id);
  for (auto [found, end] = by_build_id().equal_range(module.build_id); found != end; ++found) {
    paths.push_back(found->second.path);
  }
  for (const char* suffix : {".debug", ".dbg", ""}) {
    for (const std::string& path : with_name(fmt::format("{}{}", symbols::base_name(module.path), suffix))) {
      paths.push_back(path);
    }
  }
  if (module.origin == profile::Origin::application) std::ranges::copy_if(folders_, std::back_inserter(paths), is_file);
  for (const std::string& path : paths) {
    if (std::string why = why_refused(path, module.build_id); !why.empty()) return why;
  }
  return "";
}

}  // namespace tracelens::symbolize
