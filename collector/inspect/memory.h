// Another process's address space, read through the descriptors that it handed over. Failures are Undetermined.
#pragma once

#include <atomic>
#include <span>

#include "collector/inspect/inspect.h"
#include "collector/inspect/spans.h"

namespace tracelens::inspect {

// One line of the memory map.
struct Region {
  Span span;
  bool is_accessible = false;
  bool is_writable = false;
  bool is_executable = false;
  bool is_shared = false;
  std::string name;

  bool is_anonymous() const { return !is_shared && (name.empty() || name == "[heap]" || name.starts_with("[anon:")); }
};

// A page that is in none of these was never touched.
struct Pages {
  SpanSet anonymous;  // Resident and private. A page of a file joins these once it is written to.
  SpanSet shared;     // Resident, of a file or of shared memory.
  SpanSet swapped;
  // Without a page map, all of a mapping counts as resident if any of it is.
  bool are_whole_mappings = false;
};

struct Usage {
  uint64_t anonymous_bytes = 0;
  uint64_t shared_bytes = 0;
  uint64_t threads = 0;
};

class Memory {
 public:
  // Returns whether to go on.
  using Visit = std::function<bool(uint64_t address, std::span<const uint64_t> words)>;

  // `meanwhile` is called every few milliseconds of a long read.
  Memory(const platform::ProcessView& view, int64_t pid, std::function<void()> meanwhile);

  const Usage& usage() const { return usage_; }  // As it was when this was made.
  std::vector<Region> regions() const;
  Pages pages(const SpanSet& wanted);
  // Of resident private pages, those that another process maps too, as after a fork until one of the two writes there.
  SpanSet pages_shared_with_others(const SpanSet& wanted) const;
  bool has_main_thread_ended() const { return !task_.empty(); }
  // These are 0 if the kernel does not tell us.
  uint64_t first_break() const;
  uint64_t first_stack_pointer() const;  // Above it lie the arguments and the environment.
  // What the program has given the kernel to keep for it, as the data of epoll entries.
  std::vector<uint64_t> words_in_kernel() const;

  // What cannot be read is zero.
  void read(uint64_t address, void* into, size_t bytes);
  std::vector<uint64_t> words(uint64_t address, size_t count);
  // The aligned words of the spans, in rising order and in pieces.
  void for_each(const SpanSet& spans, const Visit& visit);
  // Calls `meanwhile` if it is time to. For long work that reads nothing.
  void let_others_work();
  // Throws if the program has ended or been replaced. `address` is any that was readable.
  void confirm(uint64_t address) const;

 private:
  uint64_t field_of_stat(int field) const;
  // One after the other, as far as the first byte that cannot be read. Returns how far it got. Any thread may call it.
  uint64_t copy(std::span<const Span> pieces, void* into) const;
  bool shares_no_page(std::span<const Span> pieces) const;
  void count_blank_pages(std::span<const uint64_t> words);

  const platform::ProcessView& view_;
  int64_t pid_;
  std::function<void()> meanwhile_;
  uint64_t next_meanwhile_ns_;
  std::string task_;  // Where the files are, within the process's folder.
  Usage usage_;
  mutable std::atomic<bool> may_read_directly_ = platform::may_use_debugger_calls();
  std::optional<uint64_t> blank_bytes_read_;  // Counted only where untouched pages cannot be left out.
};

}  // namespace tracelens::inspect
