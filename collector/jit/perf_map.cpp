#include "collector/jit/perf_map.h"

#include <array>
#include <charconv>
#include <optional>

namespace tracelens::jit {
namespace {

constexpr size_t kLongestLine = 16384;  // The rest of a longer name is dropped.
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kBlanks = " \t\r";

void skip_blanks(std::string_view& text) { text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size())); }

std::optional<uint64_t> take_hex(std::string_view& text) {
  skip_blanks(text);
  if (text.starts_with("0x")) text.remove_prefix(2);
  uint64_t number = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, 16);
  text.remove_prefix(end - text.data());
  if (error != std::errc() || text.find_first_of(kBlanks) != 0) return std::nullopt;
  return number;
}

}  // namespace

void PerfMap::catch_up(const symbols::InputFile& file) {
  std::array<char, 16384> buffer;
  while (size_t got = file.read(consumed_, buffer)) {
    consumed_ += got;
    feed({buffer.data(), got});
  }
}

void PerfMap::feed(std::string_view bytes) {
  for (;;) {
    size_t end = bytes.find('\n');
    partial_line_ += bytes.substr(0, std::min(end, kLongestLine - partial_line_.size()));
    if (end == std::string_view::npos) return;
    add(partial_line_);
    partial_line_.clear();
    bytes.remove_prefix(end + 1);
  }
}

void PerfMap::add(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  std::optional<uint64_t> start = take_hex(line);
  std::optional<uint64_t> size = take_hex(line);
  skip_blanks(line);
  if (!start || !size || *start + *size <= *start || line.empty()) return;

  // New code in an old place means that the old code is gone.
  auto first = code_.upper_bound(*start);
  if (first != code_.begin() && std::prev(first)->second.end > *start) --first;
  auto after = code_.erase(first, code_.lower_bound(*start + *size));
  code_.emplace_hint(after, *start, Code{*start + *size, std::string(line, 0, line.find_last_not_of(kBlanks) + 1)});
}

const std::string* PerfMap::find(uint64_t address) const {
  auto after = code_.upper_bound(address);
  if (after == code_.begin()) return nullptr;
  const Code& code = std::prev(after)->second;
  return address < code.end ? &code.name : nullptr;
}

}  // namespace tracelens::jit
