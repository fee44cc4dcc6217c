#include "collector/symbols/jit/generated_code.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

namespace tracelens::jit {
namespace {

// The collector can learn of a process a little after that has written its file.
constexpr std::time_t kLatenessSeconds = 5;

}  // namespace

GeneratedCode::GeneratedCode(const ProcessInfo& process, int64_t own_pid, std::time_t seen, std::vector<Folder> folders,
                             CodeMap::Observer on_add)
    : user_(process.user()),
      seen_(seen),
      folders_(std::move(folders)),
      map_name_("/perf-" + std::to_string(own_pid) + ".map"),
      dump_name_("/jit-" + std::to_string(own_pid) + ".dump"),
      code_(std::move(on_add)) {}

GeneratedCode::~GeneratedCode() { remove_own_folders(); }

// Anyone can guess these names in /tmp.
bool GeneratedCode::trusted(const struct stat& status) const {
  return status.st_uid == geteuid() || status.st_uid == user_;
}

bool GeneratedCode::is_own_folder(const Folder& folder) const {
  struct stat status {};
  return folder.made_for_tracing && lstat(folder.path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         trusted(status);
}

std::optional<symbols::InputFile> GeneratedCode::open_if_current(const std::string& path) const {
  std::optional<symbols::InputFile> file = symbols::InputFile::open(path);
  struct stat status {};
  if (!file || fstat(file->descriptor(), &status) != 0 || !trusted(status) ||
      status.st_mtime < seen_ - kLatenessSeconds) {
    return std::nullopt;
  }
  return file;
}

void GeneratedCode::remove_own_folders() const {
  for (const Folder& folder : folders_) {
    if (!is_own_folder(folder)) continue;
    // An untraced child that started in the meantime has written its map here too.
    std::error_code error;
    std::filesystem::remove_all(folder.path, error);
  }
}

void GeneratedCode::open_files() {
  for (const Folder& folder : folders_) {
    if (map_ || dump_) return;
    bool own = is_own_folder(folder);
    if (folder.made_for_tracing && !own) continue;
    const std::string path = folder.path + map_name_;
    if (auto file = open_if_current(path))
      map_.emplace(std::move(*file),
                   Descriptor(own ? open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1));
    if (auto file = open_if_current(folder.path + dump_name_)) dump_.emplace(std::move(*file));
    if (own && map_) remove_own_folders();
  }
}

void GeneratedCode::catch_up() {
  open_files();
  if (map_) map_->catch_up(code_);
  if (dump_) dump_->catch_up(code_);
}

bool GeneratedCode::look_for_files() {
  std::lock_guard lock(mutex_);
  catch_up();
  return map_ || dump_;
}

std::optional<std::string> GeneratedCode::find(uint64_t address) {
  std::lock_guard lock(mutex_);
  catch_up();
  const std::string* name = code_.find(address);
  return name != nullptr ? std::optional(*name) : std::nullopt;
}

}  // namespace tracelens::jit
