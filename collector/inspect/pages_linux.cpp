// Which pages a process has touched. Reading the others would be slow, and would make the kernel map them.
#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>

#include "collector/inspect/memory.h"
#include "collector/inspect/proc_files.h"

namespace tracelens::inspect {
namespace {

// PAGEMAP_SCAN, from Linux 6.7. It tells runs of pages, and passes over empty stretches at no cost.
struct PageScan {
  static constexpr uint64_t kFile = 1 << 2, kPresent = 1 << 3, kSwapped = 1 << 4, kZeroPage = 1 << 5;
  struct Run {
    Span span;
    uint64_t kinds;
  };

  uint64_t size = sizeof(PageScan);
  uint64_t flags = 0;
  Span span;
  uint64_t reached = 0;
  Run* runs = nullptr;
  uint64_t capacity = 0;
  uint64_t most_pages = 0;
  uint64_t inverted = kZeroPage;
  uint64_t all_of = kZeroPage;
  uint64_t any_of = kPresent | kSwapped;
  uint64_t reported = kFile | kPresent;
};

// Returns how far it got.
uint64_t add_by_runs(const Descriptor& pagemap, Span span, Pages& pages) {
  std::array<PageScan::Run, 256> runs;
  while (span.start < span.end) {
    PageScan scan{.span = span, .runs = runs.data(), .capacity = runs.size()};
    const int count = ioctl(pagemap.get(), _IOWR('f', 16, PageScan), &scan);
    if (count < 0 || scan.reached <= span.start) break;
    for (const auto& [run, kinds] : std::span(runs.data(), count)) {
      ((kinds & PageScan::kPresent) == 0 ? pages.swapped
       : (kinds & PageScan::kFile) != 0  ? pages.shared
                                         : pages.anonymous)
          .append(run);
    }
    span.start = scan.reached;
  }
  return span.start;
}

constexpr uint64_t kIsPresent = uint64_t{1} << 63;
constexpr uint64_t kIsSwapped = uint64_t{1} << 62;
constexpr uint64_t kIsFile = uint64_t{1} << 61;
constexpr uint64_t kIsExclusive = uint64_t{1} << 56;

constexpr uint64_t kWorthSkipping = 1 << 18;

bool is_shared_with_others(uint64_t entry) { return (entry & (kIsPresent | kIsFile | kIsExclusive)) == kIsPresent; }

// Calls `visit(page, entry)` for each page. False if the map cannot be read to the end.
template <class Visit>
bool try_each_entry(const Descriptor& pagemap, Span span, uint64_t page, Visit visit) {
  std::array<uint64_t, 4096> entries;  // NOLINT: filled as far as it is read
  while (span.start < span.end) {
    const size_t count = std::min(entries.size(), span.bytes() / page);
    const ssize_t got = pread(pagemap.get(), entries.data(), count * 8, static_cast<off_t>(span.start / page * 8));
    if (got < 8) return false;
    for (const uint64_t entry : std::span(entries.data(), got / 8)) {
      visit(Span{span.start, span.start + page}, entry);
      span.start += page;
    }
  }
  return true;
}

template <class Visit>
void for_each_entry(const Descriptor& pagemap, Span span, uint64_t page, Visit visit) {
  if (!try_each_entry(pagemap, span, page, visit)) throw Undetermined{"the process's page map cannot be read"};
}

void add_by_entries(const Descriptor& pagemap, Span span, uint64_t page, Pages& pages) {
  for_each_entry(pagemap, span, page, [&](Span one, uint64_t entry) {
    if ((entry & (kIsPresent | kIsSwapped)) == 0) return;
    ((entry & kIsPresent) == 0 ? pages.swapped : (entry & kIsFile) != 0 ? pages.shared : pages.anonymous).append(one);
  });
}

// In smaps, each mapping's line is followed by lines of the form "Name: 12 kB".
Pages pages_by_mapping(std::string_view smaps, const SpanSet& wanted) {
  if (smaps.empty()) throw Undetermined{"the process's page map cannot be read"};
  SpanSet anonymous;
  SpanSet shared;
  Span mapping;
  bool is_shared = false;
  while (!smaps.empty()) {
    std::string_view line = take_until(smaps, '\n');
    std::string_view first = take_until(line, ' ');
    if (!first.ends_with(':')) {
      std::string_view start = take_until(first, '-');
      mapping = {take_number(start, 16), take_number(first, 16)};
      is_shared = take_until(line, ' ').ends_with('s');
    } else if (first == "Swap:" || first == (is_shared ? "Rss:" : "Anonymous:")) {
      if (take_number(line) != 0) (is_shared ? shared : anonymous).append(mapping);
    }
  }
  return {.anonymous = anonymous & wanted, .shared = shared & wanted, .are_whole_mappings = true};
}

}  // namespace

// gVisor gives a page memory of its own when it is first read, so a scan could fill the container.
void Memory::count_blank_pages(std::span<const uint64_t> words) {
  constexpr uint64_t kMostBlankBytes = uint64_t{64} << 20;
  constexpr size_t kPageWords = kSmallestPage / kWord;
  for (; words.size() >= kPageWords; words = words.subspan(kPageWords)) {
    const bool is_blank = std::ranges::all_of(words.first(kPageWords), [](uint64_t word) { return word == 0; });
    if (is_blank) *blank_bytes_read_ += kSmallestPage;
  }
  if (*blank_bytes_read_ > kMostBlankBytes) {
    throw Undetermined{"with no page map from the kernel, a scan could add over 64 MiB to the process's memory"};
  }
}

Pages Memory::pages(const SpanSet& wanted) {
  constexpr uint64_t kLongSpan = uint64_t{4} << 20;
  const uint64_t page = getpagesize();
  const Descriptor opened(
      view_.pagemap ? -1 : openat(view_.folder.get(), (task_ + "pagemap").c_str(), O_RDONLY | O_CLOEXEC));
  const Descriptor& pagemap = view_.pagemap ? view_.pagemap : opened;
  SpanSet whole_pages;
  for (const Span span : wanted) whole_pages.append({span.start / page * page, (span.end + page - 1) / page * page});
  if (!pagemap) {
    blank_bytes_read_ = 0;
    return pages_by_mapping(view_.read(task_ + "smaps"), whole_pages);
  }
  Pages pages;
  for (Span span : whole_pages) {
    if (span.bytes() >= kLongSpan) span.start = add_by_runs(pagemap, span, pages);
    add_by_entries(pagemap, span, page, pages);
  }
  return pages;
}

SpanSet Memory::pages_shared_with_others(const SpanSet& wanted) const {
  const uint64_t page = getpagesize();
  SpanSet to_read;
  SpanSet shared;
  if (!view_.pagemap) return shared;
  for (const Span span : wanted) to_read.append({span.start & -page, (span.end + page - 1) & -page}, kWorthSkipping);
  for (const Span span : to_read) {
    for_each_entry(view_.pagemap, span, page, [&](Span one, uint64_t entry) {
      if (is_shared_with_others(entry)) shared.append(one);
    });
  }
  return shared & wanted;
}

bool Memory::shares_no_page(std::span<const Span> pieces) const {
  const uint64_t page = getpagesize();
  bool may_share = !view_.pagemap;
  for (auto piece = pieces.begin(); piece != pieces.end() && !may_share;) {
    const auto far = std::ranges::adjacent_find(
        piece, pieces.end(), [](Span one, Span next) { return next.start - one.end > kWorthSkipping; });
    const auto last = far != pieces.end() ? far : far - 1;
    const Span near{piece->start & -page, (last->end + page - 1) & -page};
    const bool is_read = try_each_entry(view_.pagemap, near, page, [&](Span one, uint64_t entry) {
      while (piece->end <= one.start) ++piece;
      may_share |= piece->start < one.end && (is_shared_with_others(entry) || (entry & kIsSwapped) != 0);
    });
    may_share |= !is_read;
    piece = last + 1;
  }
  return !may_share;
}

}  // namespace tracelens::inspect
