#include "collector/inspect/dotnet_rss.h"

#include "collector/inspect/gc_regions.h"

namespace tracelens::inspect {

SpanSet split_dotnet_rss(const Subject& subject, Memory& memory, const Layout& layout, profile::RssSplit& split) {
  if (dotnet_of(subject) == nullptr) return {};
  SpanSet code;
  SpanSet records;
  for (const Region& region : layout.regions) {
    const bool is_own = is_runtimes_own_file(region);
    if (region.is_executable && (is_own || region.is_anonymous())) code.append(region.span);
    if (!region.is_executable && is_own) records.append(region.span);
  }
  const SpanSet resident = (layout.pages.anonymous | layout.pages.shared) - layout.tracer - layout.allocator;
  uint64_t left = split.anonymous_bytes;
  const auto take_resident = [&](const SpanSet& spans) {
    const uint64_t bytes = std::min(left, (resident & spans).bytes());
    left -= bytes;
    return bytes;
  };
  const GcHeap heap = find_gc_heap(memory, globals_of_coreclr(layout.regions));
  if (!heap.reserved.empty()) split.gc_heap_bytes = take_resident(heap.reserved);
  split.jit_code_bytes = take_resident(code);
  if (!records.empty()) split.loader_heap_bytes = take_resident(records);
  return heap.reserved;
}

}  // namespace tracelens::inspect
