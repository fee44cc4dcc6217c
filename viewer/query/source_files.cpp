#include "viewer/query/source_files.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include "base/units.h"

namespace tracelens::viewer {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLargestSourceFile = uint64_t{64} << 20;

bool is_source_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

std::optional<fs::path> find_source(std::string_view path, const std::vector<std::string>& folders) {
  // The user's folders come first: the original path may hold another version by now.
  for (std::string_view end = path; !end.empty(); end.remove_prefix(std::min(end.find('/'), end.size() - 1) + 1)) {
    for (const std::string& folder : folders) {
      if (end[0] != '/' && is_source_file(fs::path(folder) / end)) return fs::path(folder) / end;
    }
  }
  return is_source_file(path) ? std::optional<fs::path>(path) : std::nullopt;
}

// As compilers count them: each of LF, CRLF and CR ends a line.
std::vector<std::string> split_source(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  }
  return lines;
}

bool was_changed_after(const fs::path& path, int64_t unix_ms) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && status.st_mtime > unix_ms / 1000;
}

}  // namespace

SourceFiles::File SourceFiles::read(const std::string& path) const {
  const std::optional<fs::path> found = find_source(path, folders_);
  if (!found) return {.remark = fmt::format("{} is not here; --source-dir can name its folder", path)};
  std::error_code error;
  const uint64_t size = fs::file_size(*found, error);
  if (!error && size > kLargestSourceFile) {
    return {.remark = fmt::format("{} is larger than {}", found->string(), format_size(kLargestSourceFile))};
  }
  std::string text(error ? 0 : size, '\0');
  std::ifstream file(*found, std::ios::binary);
  if (!file.read(text.data(), std::ssize(text))) return {.remark = found->string() + " cannot be read"};
  if (text.find('\0') != std::string::npos) return {.remark = found->string() + " is not text in UTF-8"};
  const bool is_newer = was_changed_after(*found, profile_.start_unix_ms);
  return {split_source(text),
          is_newer ? found->string() + " is newer than the profile, so its lines may have moved" : ""};
}

SourceExcerpt SourceFiles::around(const profile::Frame& frame, uint32_t context) {
  if (frame.line == 0 || profile_[frame.file].empty()) return {.remark = "the code has no line numbers"};
  const auto [known, is_new] = files_.try_emplace(frame.file);
  if (is_new) known->second = read(profile_[frame.file]);
  const File& file = known->second;
  if (frame.line > file.lines.size()) {
    const bool was_read = !file.lines.empty() || file.remark.empty();
    return {.remark = was_read ? fmt::format("{} has no line {}", profile_[frame.file], frame.line) : file.remark};
  }
  const uint32_t first = frame.line - std::min(context, frame.line - 1);
  const auto last = static_cast<ptrdiff_t>(std::min<size_t>(size_t{frame.line} + context, file.lines.size()));
  return {first, {file.lines.begin() + first - 1, file.lines.begin() + last}, file.remark};
}

}  // namespace tracelens::viewer
