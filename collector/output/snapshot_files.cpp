#include "collector/output/snapshot_files.h"

#include <fmt/format.h>

#include <charconv>

#include "base/error.h"
#include "base/gzip.h"
#include "base/temporary_file.h"
#include "collector/profile/write.h"

namespace tracelens::output {
namespace {

constexpr std::string_view kExtension = ".json";
constexpr std::string_view kPackedExtension = ".json.gz";

[[noreturn]] void refuse_folder(const std::filesystem::path& folder, const std::system_error& error) {
  throw UserError(fmt::format("cannot write snapshots in {}: {}. Give -o a file in a folder that can take them.",
                              folder.string(), describe_error(error.code().value())));
}

uint64_t highest_number(const std::filesystem::path& prefix) {
  uint64_t highest = 0;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(prefix.parent_path(), unreadable)) {
    const std::string& path = entry.path().native();
    if (!path.starts_with(prefix.native())) continue;
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(path.data() + prefix.native().size(), path.data() + path.size(), number);
    if (error == std::errc() && (end == kExtension || end == kPackedExtension))
      highest = std::max<uint64_t>(highest, number);
  }
  return highest;
}

}  // namespace

SnapshotFiles::SnapshotFiles(const std::string& profile_path, size_t most_kept)
    : prefix_(profile_path),
      extension_(prefix_.ends_with(kGzipExtension) ? kPackedExtension : kExtension),
      most_kept_(most_kept) {
  if (prefix_.ends_with(kGzipExtension)) prefix_.resize(prefix_.size() - kGzipExtension.size());
  if (prefix_.ends_with(kExtension)) prefix_.resize(prefix_.size() - kExtension.size());
  prefix_ += ".snapshot.";
  const std::filesystem::path folder = std::filesystem::path(prefix_).parent_path();
  try {
    const TemporaryFile probe(folder);
    next_number_ = highest_number(prefix_) + 1;
  } catch (const std::system_error& error) {
    refuse_folder(folder, error);
  }
}

std::string SnapshotFiles::write(const profile::Profile& snapshot, Kind kind) {
  const std::filesystem::path folder = std::filesystem::path(prefix_).parent_path();
  std::string path;
  try {
    TemporaryFile file(folder);
    write_as(extension_, file.descriptor(), [&](const Sink& sink) { profile::write_profile(snapshot, sink); });
    do {
      path = fmt::format("{}{}{}", prefix_, next_number_++, extension_);
    } while (!file.publish_as_new(path));
  } catch (const std::system_error& error) {
    refuse_folder(folder, error);
  }
  std::deque<std::string>& kept = written_[kind];
  kept.push_back(path);
  if (kept.size() > most_kept_) {
    const auto oldest = kept.begin() + (most_kept_ > 1 ? 1 : 0);
    unlink(oldest->c_str());
    kept.erase(oldest);
  }
  return path;
}

}  // namespace tracelens::output
