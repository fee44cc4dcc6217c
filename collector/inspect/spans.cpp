#include "collector/inspect/spans.h"

namespace tracelens::inspect {

SpanSet::SpanSet(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::start);
  for (const Span span : spans) append(span);
}

std::vector<Span>::const_iterator SpanSet::first_ending_after(uint64_t address) const {
  return std::ranges::upper_bound(spans_, address, {}, &Span::end);
}

bool SpanSet::contains(uint64_t address) const {
  const auto span = first_ending_after(address);
  return span != end() && span->contains(address);
}

uint64_t SpanSet::bytes() const {
  uint64_t sum = 0;
  for (const Span span : spans_) sum += span.bytes();
  return sum;
}

SpanSet SpanSet::within(Span bounds) const {
  SpanSet part;
  for (auto span = first_ending_after(bounds.start); span != end() && span->start < bounds.end; ++span) {
    part.append({std::max(span->start, bounds.start), std::min(span->end, bounds.end)});
  }
  return part;
}

SpanSet SpanSet::operator|(const SpanSet& other) const {
  SpanSet either;
  for (auto ours = begin(), theirs = other.begin(); ours != end() || theirs != other.end();) {
    either.append(theirs == other.end() || (ours != end() && ours->start < theirs->start) ? *ours++ : *theirs++);
  }
  return either;
}

SpanSet SpanSet::operator&(const SpanSet& other) const {
  SpanSet both;
  for (auto ours = begin(), theirs = other.begin(); ours != end() && theirs != other.end();) {
    both.append({std::max(ours->start, theirs->start), std::min(ours->end, theirs->end)});
    ours->end < theirs->end ? ++ours : ++theirs;
  }
  return both;
}

SpanSet SpanSet::operator-(const SpanSet& other) const {
  SpanSet outside;
  uint64_t start = 0;
  for (const Span span : other) outside.append({start, span.start}), start = span.end;
  outside.append({start, UINT64_MAX});
  return *this & outside;
}

}  // namespace tracelens::inspect
