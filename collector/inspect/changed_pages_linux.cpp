#include "collector/inspect/changed_pages.h"

#include <fstream>

#include "collector/inspect/leak_scan.h"
#include "collector/inspect/pool_blocks.h"

namespace tracelens::inspect {
namespace {

// The kernel then shares pages that two processes have written alike.
bool may_merge_pages() {
  int mode = 0;
  uint64_t merged = 0;
  std::ifstream("/sys/kernel/mm/ksm/run") >> mode;
  std::ifstream("/sys/kernel/mm/ksm/pages_sharing") >> merged;
  return mode == 1 || merged != 0;
}

// A child of its own would share the pages that it has written.
bool has_no_descendant(const Subject& subject, const Memory& memory, const Layout& layout) {
  const uint64_t page = subject.header.heap.unshared_page;
  return layout.pages.anonymous.contains(page) && memory.pages_shared_with_others(SpanSet({{page, page + 1}})).empty();
}

}  // namespace

std::optional<Leaks> find_leaks_in_changed_pages(const Subject& subject, Memory& memory,
                                                 const std::vector<Thread>& threads, uint64_t most_pointers) {
  Layout layout(memory, subject, true);
  // First, since a descendant may end at any moment.
  const bool is_alone = has_no_descendant(subject, memory, layout);
  layout.unread = memory.pages_shared_with_others(layout.pages.anonymous & layout.data);
  if (layout.unread.bytes() < memory.usage().anonymous_bytes / 2) return std::nullopt;
  layout.add_unrecorded_parts(memory, subject);
  add_pool_blocks(layout, memory, subject.state);
  Leaks leaks = find_leaks(subject, memory, layout, threads, most_pointers, nullptr);
  // Whatever is reached from some pages is reached from all.
  const bool is_sure = (leaks.by_site.empty() && leaks.maybe_bytes == 0) ||
                       (is_alone && !subject.state.advice.has_resized_inherited_block && !may_merge_pages());
  return is_sure ? std::optional(std::move(leaks)) : std::nullopt;
}

}  // namespace tracelens::inspect
