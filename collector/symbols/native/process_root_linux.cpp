#include "collector/symbols/native/process_root.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <deque>
#include <filesystem>

#include "base/read_link.h"

namespace tracelens::symbols {
namespace {

// What a process's paths depend on. Zero or empty where we may not look.
struct View {
  std::pair<dev_t, ino_t> root;
  std::string mounts;
};

// A program waits while this is done for each of its modules. Following the namespace's link would cost far more.
View view_of(int folder, const std::string& prefix) {
  struct stat root {};
  fstatat(folder, (prefix + "root").c_str(), &root, 0);
  return {{root.st_dev, root.st_ino}, read_link(folder, prefix + "ns/mnt")};
}

bool differs_from_ours(int process_folder) {
  static const View ours = view_of(AT_FDCWD, "/proc/self/");
  const View theirs = view_of(process_folder, "");
  return (theirs.root.second != 0 && ours.root.second != 0 && theirs.root != ours.root) ||
         (!theirs.mounts.empty() && !ours.mounts.empty() && theirs.mounts != ours.mounts);
}

}  // namespace

std::shared_ptr<ProcessRoot> ProcessRoot::of(int process_folder) {
  if (!differs_from_ours(process_folder)) return nullptr;
  Descriptor root(openat(process_folder, "root", O_PATH | O_DIRECTORY | O_CLOEXEC));
  return root ? std::make_shared<ProcessRoot>(std::move(root)) : nullptr;
}

// The kernel would take a link to an absolute path from our root.
std::string ProcessRoot::real_path(const std::string& path) const {
  constexpr int kMostLinks = 40;
  const std::filesystem::path whole(path);
  std::deque<std::filesystem::path> rest(whole.begin(), whole.end());
  std::filesystem::path real = "/";
  for (int links = 0; !rest.empty();) {
    const std::filesystem::path next = (real / rest.front()).lexically_normal();
    rest.pop_front();
    const std::filesystem::path target = read_link(root_.get(), next.relative_path());
    if (!target.empty() && ++links <= kMostLinks) {
      rest.insert(rest.begin(), target.begin(), target.end());
    } else {
      real = next;
    }
  }
  return real;
}

std::optional<InputFile> ProcessRoot::open(const std::string& path) const {
  if (const auto kept = kept_.find(path); kept != kept_.end()) return kept->second.duplicate();
  return InputFile::open("." + real_path(path), root_.get());
}

void ProcessRoot::keep(const std::string& path) {
  if (std::optional<InputFile> file = open(path)) kept_.insert_or_assign(path, std::move(*file));
}

}  // namespace tracelens::symbols
