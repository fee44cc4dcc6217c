#include "collector/symbols/native/section_cache.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <sys/resource.h>

#include <algorithm>
#include <ctime>

#include "base/environment.h"
#include "base/temporary_file.h"
#include "collector/platform/probe_linux.h"

namespace tracelens::symbols {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kSmallestCached = 128 << 10;
constexpr uint64_t kLargestCached = 64 << 20;
constexpr uint64_t kMostCachedBytes = 256 << 20;

// The zeros end a last string or number that a damaged section left open.
struct Trailer {
  char zeros[16]{};
  uint32_t checksum = 0;

  explicit Trailer(std::string_view section) : checksum(libdeflate_crc32(0, section.data(), section.size())) {}
  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
};

// Where the user has no cache yet, as in most containers and services, none is made. Nor is another user's taken.
fs::path find_cache_folder() {
  const fs::path caches = user_cache_folder();
  struct stat status {};
  const bool is_own = caches.is_absolute() && stat(caches.c_str(), &status) == 0 && status.st_uid == geteuid();
  return is_own && variable("TRACELENS_NO_CACHE", "0") == "0" ? caches / "tracelens/sections" : fs::path();
}

// Throws std::system_error.
void remove_oldest(const fs::path& folder, uint64_t room) {
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".section") files.emplace_back(entry.last_write_time(), entry.file_size(), entry);
  }
  std::ranges::sort(files, std::greater());
  for (uint64_t bytes = 0; const auto& [time, size, path] : files) {
    if ((bytes += size) > room) fs::remove(path);
  }
}

}  // namespace

CachedSection::CachedSection(const ElfFile& source, uint64_t offset, uint64_t size) : size_(size) {
  // A younger file is being worked on, and will soon be built again.
  constexpr time_t kDay = 86'400;
  struct stat status {};
  if (size < kSmallestCached || size > kLargestCached || fstat(source.file().descriptor(), &status) != 0 ||
      status.st_mtime > std::time(nullptr) - kDay) {
    return;
  }
  static const fs::path folder = find_cache_folder();
  const std::string build_id = source.build_id();
  if (folder.empty() || build_id.empty()) return;
  // Any change to a file moves its ctime. But two builds of an image, such as a squashfs, may agree in all of that.
  path_ = folder / fmt::format("{:x}-{:x}-{:x}-{:x}.{:x}-{:x}.section",
                               libdeflate_crc32(0, build_id.data(), build_id.size()), status.st_dev, status.st_ino,
                               status.st_ctime, status.st_ctim.tv_nsec, offset);
}

std::optional<InputFile> CachedSection::open() const {
  std::optional<InputFile> file = path_.empty() ? std::nullopt : InputFile::open(path_);
  struct stat status {};
  if (!file || fstat(file->descriptor(), &status) != 0 || status.st_uid != geteuid()) return std::nullopt;
  return file->size() == size_ + sizeof(Trailer) ? std::move(file) : std::nullopt;
}

bool CachedSection::is_sound(std::string_view contents) const {
  return contents.substr(size_) == Trailer(contents.substr(0, size_)).bytes();
}

void CachedSection::store(std::string_view section) const {
  // A filter might kill on a call that the collector makes nowhere else, and so does passing the limit on file size.
  rlimit limit{};
  if (path_.empty() || platform::has_seccomp_filter() || getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
      limit.rlim_cur < section.size() + sizeof(Trailer)) {
    return;
  }
  try {
    const fs::path folder = path_.parent_path();
    // The profile may need the same disk.
    if (fs::space(folder.parent_path().parent_path()).available < 4 * kMostCachedBytes) return;
    for (const fs::path& each : {folder.parent_path(), folder}) mkdir(each.c_str(), 0700);
    remove_oldest(folder, kMostCachedBytes - section.size() - sizeof(Trailer));
    TemporaryFile file(folder);
    write_bytes_to(file.descriptor(), section);
    write_bytes_to(file.descriptor(), Trailer(section).bytes());
    if (!file.publish_as_new(path_)) file.publish_over(path_);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the next run only takes as long as this one.
  }
}

}  // namespace tracelens::symbols
