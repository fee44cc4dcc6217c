#include "collector/inspect/memory.h"

#include <fcntl.h>
#include <sys/uio.h>

#include <cstring>
#include <utility>

#include "collector/inspect/proc_files.h"
#include "collector/inspect/read_ahead.h"
#include "collector/platform/stat_linux.h"

namespace tracelens::inspect {
namespace {

constexpr uint64_t kMeanwhileNs = 2'000'000;

[[noreturn]] void fail_as_ended() { throw Undetermined{"the process ended while it was being scanned"}; }

std::string read_from_start(const Descriptor& file) {
  std::string text;
  char buffer[16384];
  for (ssize_t got = 0; (got = pread(file.get(), buffer, sizeof buffer, static_cast<off_t>(text.size()))) > 0;) {
    text.append(buffer, got);
  }
  return text;
}

}  // namespace

Memory::Memory(const platform::ProcessView& view, int64_t pid, std::function<void()> meanwhile)
    : view_(view),
      pid_(pid),
      meanwhile_(std::move(meanwhile)),
      next_meanwhile_ns_(protocol::monotonic_ns() + kMeanwhileNs) {
  if (!view.folder || !view.memory) throw Undetermined{"the process could not open /proc/self/mem for the scan"};
  std::string status = view.read("status");
  // Once the first thread has begun to end, the process's own files are empty.
  if (field_of(status, "VmRSS").empty()) {
    for (const std::string& tid : list_folder(view.folder, "task")) {
      status = view.read((task_ = "task/" + tid + "/") + "status");
      if (!field_of(status, "VmRSS").empty()) break;
    }
  }
  if (field_of(status, "VmRSS").empty()) fail_as_ended();
  usage_ = {number_of(status, "RssAnon") << 10, (number_of(status, "RssFile") + number_of(status, "RssShmem")) << 10,
            number_of(status, "Threads")};
}

std::vector<Region> Memory::regions() const {
  // What the process handed over still works after it has changed its user, or its first thread has ended.
  std::string maps = read_from_start(view_.maps);
  if (maps.empty()) maps = view_.read(task_ + "maps");
  if (maps.empty()) throw Undetermined{"the process's memory map cannot be read, as after a change of user"};
  std::vector<Region> regions;
  for (std::string_view rest = maps; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    std::string_view start = take_until(line, '-');
    std::string_view end = take_until(line, ' ');
    const std::string_view access = take_until(line, ' ');
    for (int skipped = 0; skipped < 3; ++skipped) take_until(line, ' ');
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    const Span span{take_number(start, 16), take_number(end, 16)};
    // The map of a running process can change between two reads of the file.
    if (access.size() < 4 || (!regions.empty() && span.start < regions.back().span.end)) continue;
    regions.push_back(
        {span, !access.starts_with("---"), access[1] == 'w', access[2] == 'x', access[3] == 's', std::string(line)});
  }
  return regions;
}

// The numbers are those of proc(5).
uint64_t Memory::first_break() const { return field_of_stat(47); }
uint64_t Memory::first_stack_pointer() const { return field_of_stat(28); }

uint64_t Memory::field_of_stat(int field) const {
  return std::strtoull(platform::stat_field(view_.read(task_ + "stat"), field).c_str(), nullptr, 10);
}

std::vector<uint64_t> Memory::words_in_kernel() const {
  constexpr std::string_view kEpoll = "anon_inode:[eventpoll]";
  constexpr std::string_view kData = "data:";
  std::vector<uint64_t> words;
  for (const std::string& number : list_folder(view_.folder, task_ + "fd")) {
    char target[kEpoll.size() + 1] = {};
    if (readlinkat(view_.folder.get(), (task_ + "fd/" + number).c_str(), target, kEpoll.size()) < 0 || target != kEpoll)
      continue;
    const std::string entries = view_.read(task_ + "fdinfo/" + number);
    for (std::string_view rest = entries; rest.find(kData) != std::string_view::npos;) {
      rest.remove_prefix(rest.find(kData) + kData.size());
      words.push_back(take_number(rest, 16));
    }
  }
  return words;
}

uint64_t Memory::copy(std::span<const Span> pieces, void* into) const {
  // Below this, a look at the page map costs more than it can save.
  constexpr uint64_t kWorthALook = 12;
  uint64_t bytes = 0;
  for (const Span piece : pieces) bytes += piece.bytes();
  // This call is several times as fast as the file, but takes a right that we may lack. It also pins pages, for which
  // the kernel gives the process its own copy of each that it shared since a fork, and that copy stays.
  if (may_read_directly_ && pieces.size() + bytes / kSmallestPage >= kWorthALook && shares_no_page(pieces)) {
    std::array<iovec, ReadAhead::kMostPieces> theirs;  // NOLINT: filled as far as it is read
    std::ranges::transform(pieces, theirs.begin(), [](Span piece) {
      return iovec{reinterpret_cast<void*>(piece.start), piece.bytes()};
    });
    const iovec ours{into, bytes};
    const ssize_t got = process_vm_readv(static_cast<pid_t>(pid_), &ours, 1, theirs.data(), pieces.size(), 0);
    if (got >= 0 || errno == EFAULT) return std::max<ssize_t>(got, 0);
    may_read_directly_ = false;
  }
  uint64_t done = 0;
  for (const Span piece : pieces) {
    char* const rest = static_cast<char*>(into) + done;
    const ssize_t got = pread(view_.memory.get(), rest, piece.bytes(), static_cast<off_t>(piece.start));
    done += std::max<ssize_t>(got, 0);
    if (std::cmp_not_equal(got, piece.bytes())) break;
  }
  return done;
}

void Memory::read(uint64_t address, void* into, size_t bytes) {
  const Span whole{address, address + bytes};
  size_t done = copy({&whole, 1}, into);
  while (done < bytes) {
    char* const rest = static_cast<char*>(into) + done;
    const ssize_t got = pread(view_.memory.get(), rest, bytes - done, static_cast<off_t>(address + done));
    if (got == 0) fail_as_ended();
    const size_t step = got > 0 ? got : std::min(bytes - done, kSmallestPage - (address + done) % kSmallestPage);
    if (got < 0) std::memset(rest, 0, step);
    done += step;
  }
}

std::vector<uint64_t> Memory::words(uint64_t address, size_t count) {
  std::vector<uint64_t> words(count);
  read(address, words.data(), count * kWord);
  return words;
}

void Memory::for_each(const SpanSet& spans, const Visit& visit) {
  ReadAhead reader(spans, [this](std::span<const Span> pieces, void* into) { return copy(pieces, into); });
  for (;;) {
    ReadAhead::Batch& batch = reader.next();
    if (batch.pieces.empty()) return;
    for (uint64_t offset = 0; const Span piece : batch.pieces) {
      const std::span words(&batch.words[offset / kWord], piece.bytes() / kWord);
      if ((offset += piece.bytes()) > batch.copied_bytes) read(piece.start, words.data(), piece.bytes());
      if (blank_bytes_read_) count_blank_pages(words);
      if (!visit(piece.start, words)) return;
    }
    let_others_work();
  }
}

void Memory::let_others_work() {
  if (protocol::monotonic_ns() < next_meanwhile_ns_) return;
  meanwhile_();
  next_meanwhile_ns_ = protocol::monotonic_ns() + kMeanwhileNs;
}

void Memory::confirm(uint64_t address) const {
  if (char byte = 0; pread(view_.memory.get(), &byte, 1, static_cast<off_t>(address)) != 1) fail_as_ended();
}

}  // namespace tracelens::inspect
