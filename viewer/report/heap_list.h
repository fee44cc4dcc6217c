// A ranked list of heap sites or of groups, with all that is said about each. Reports and `check` share it.
#pragma once

#include "base/json_writer.h"
#include "viewer/query/lost_structures.h"
#include "viewer/report/report.h"
#include "viewer/report/site_printer.h"

namespace tracelens::viewer {

// Its `stacks` are those that have some of the list's figure, the heaviest first.
struct HeapEntry : HeapSite, SiteDetails {
  size_t stack_count = 0;
  LostStructure lost;  // Only in a list of leaks.
};

struct HeapList {
  std::vector<HeapEntry> entries;
  uint64_t unlisted = 0;         // The other sites that have some of the figure,
  uint64_t unlisted_amount = 0;  // and how much they have.
};

// The `limit` (0: all) of `sites`, from Query::heap_groups(), with the most of a figure. A leak is ranked with all that
// it holds.
HeapList list_heap(const Query& query, Query::Processes processes, const std::vector<HeapSite>& sites,
                   const Measure& by, size_t limit, Zeros zeros = Zeros::left_out);

// With the amount, but not yet its share. It takes the entry's stacks.
Headline heap_headline(HeapEntry& entry, const Measure& by, bool tells_direct_leaks);

// Writes the members of an object in "groups". `sources` may be null.
void write_group(JsonWriter& json, const Query& query, const HeapEntry& entry, const Measure& by, LeakDetail leaks,
                 SourceFiles* sources);

}  // namespace tracelens::viewer
