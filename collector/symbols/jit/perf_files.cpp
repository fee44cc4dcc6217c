#include "collector/symbols/jit/perf_files.h"

#include <array>
#include <charconv>
#include <optional>

#include "collector/symbols/jit/byte_reader.h"
#include "collector/symbols/jit/file_space.h"

namespace tracelens::jit {
namespace {

constexpr size_t kLongestEntry = 16384;
using Buffer = std::array<char, 4 * kLongestEntry>;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kBlanks = " \t\r";

constexpr uint32_t kDumpMagic = 0x4A695444;
constexpr uint32_t kDumpHeaderSize = 40;
constexpr uint32_t kRecordHeaderSize = 16;
constexpr uint32_t kCodeLoad = 0;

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

bool add_entry(std::string_view entry, CodeMap& code) {
  std::optional<uint64_t> start = take_hex(entry);
  std::optional<uint64_t> size = take_hex(entry);
  if (!start || !size) return false;
  skip_blanks(entry);
  code.add(*start, *size, entry.substr(0, entry.find_last_not_of(kBlanks) + 1));
  return true;
}

void add_line(std::string_view line, CodeMap& code) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (add_entry(line, code)) return;
  // Where a name is not ASCII, .NET garbles the start of the line and drops its end, so that the next one joins it.
  if (size_t next = line.rfind("0x"); next != std::string_view::npos) add_entry(line.substr(next), code);
}

// Returns the size of the record at the start of `bytes`, or 0 if more of it is needed.
uint32_t add_record(std::string_view bytes, CodeMap& code) {
  ByteReader header(bytes);
  uint32_t kind = header.u32();
  uint32_t size = header.u32();
  if (size < kRecordHeaderSize || bytes.size() < std::min<size_t>(size, kLongestEntry)) return 0;
  ByteReader record(bytes.substr(0, size), kRecordHeaderSize + 16);  // Past the pid, the tid and the first address.
  uint64_t start = record.u64();
  uint64_t code_size = record.u64();
  record.skip(8);
  std::string_view name = record.c_string();
  if (kind == kCodeLoad) code.add(start, code_size, name);
  return size;
}

}  // namespace

void PerfMap::catch_up(CodeMap& code) {
  Buffer buffer;
  while (size_t got = file_.read(consumed_, buffer)) {
    consumed_ += got;
    for (std::string_view bytes(buffer.data(), got);;) {
      size_t end = bytes.find('\n');
      partial_line_ += bytes.substr(0, std::min(end, kLongestEntry - partial_line_.size()));
      if (end == std::string_view::npos) break;
      add_line(partial_line_, code);
      partial_line_.clear();
      bytes.remove_prefix(end + 1);
    }
  }
  constexpr uint64_t kWorthReleasing = 64 << 10;
  if (!writable_ || consumed_ - released_ < kWorthReleasing) return;
  released_ = consumed_;
  release_start_of_file(writable_.get(), released_);
}

void JitDump::catch_up(CodeMap& code) {
  Buffer buffer;
  for (;;) {
    std::string_view bytes(buffer.data(), file_.read(next_record_, buffer));
    uint64_t used = 0;
    if (next_record_ == 0) {
      ByteReader header(bytes);
      if (header.u32() != kDumpMagic || bytes.size() < kDumpHeaderSize) return;
      header.skip(4);
      used = header.u32();
    }
    while (uint32_t size = used < bytes.size() ? add_record(bytes.substr(used), code) : 0) used += size;
    if (used == 0) return;
    next_record_ += used;
  }
}

}  // namespace tracelens::jit
