#include "interpose/unwind/frame_index.h"

#include <algorithm>

#include "interpose/platform/platform.h"

namespace tracelens::unwind {
namespace {

// Vouches for entries before they are read: by the table's size, or else by probing each page once.
class EntryChecker {
 public:
  explicit EntryChecker(const FrameTable& table) : table_(table) {}

  // False also at the mark that ends a table.
  bool is_whole(const uint8_t* entry) {
    constexpr uint64_t kLongestEntry = 1 << 24;
    if (!holds(entry, 4) || DwarfBytes{entry}.fixed<uint32_t>() == 0) return false;
    if (!holds(entry, DwarfBytes{entry}.fixed<uint32_t>() == UINT32_MAX ? EntryHeader::kMostBytes : 8)) return false;
    const EntryHeader header(entry);
    return header.length <= kLongestEntry && header.end() > header.body && holds(entry, header.end() - entry);
  }

 private:
  static constexpr uintptr_t kPage = 4096;

  bool holds(const uint8_t* start, size_t bytes) {
    const auto address = reinterpret_cast<uintptr_t>(start);
    if (table_.kind != FrameTable::Kind::registered) {
      const uintptr_t offset = address - reinterpret_cast<uintptr_t>(table_.start);
      return offset <= table_.bytes && bytes <= table_.bytes - offset;
    }
    for (uintptr_t page = address / kPage; page <= (address + bytes - 1) / kPage; ++page) {
      if (page >= first_readable_ && page < end_readable_) continue;
      if (!platform::is_readable(std::max(page * kPage, address))) return false;
      if (page != end_readable_) first_readable_ = page;
      end_readable_ = page + 1;
    }
    return true;
  }

  const FrameTable& table_;
  uintptr_t first_readable_ = 0;
  uintptr_t end_readable_ = 0;
};

// Calls `visit(entry, start, end)` for each function, until it returns false.
template <class Visit>
void for_each_function(const FrameTable& table, Visit visit) {
  const bool is_debug_frame = table.kind == FrameTable::Kind::debug_frame;
  EntryChecker checker(table);
  for (const uint8_t* entry = table.start; checker.is_whole(entry); entry = EntryHeader(entry).end()) {
    const EntryHeader header(entry);
    if (is_debug_frame ? header.link_is_all_ones : header.link == 0) continue;
    const uint8_t* link = is_debug_frame ? table.start + header.link : header.after_length - header.link;
    if (!checker.is_whole(link)) return;
    const CommonEntry common(link);
    if (!common.is_understood) continue;
    const Description function(entry, common);
    // The linker leaves the description of a discarded function at address 0.
    if (function.code_start == 0 || function.instructions > function.end) continue;
    const uintptr_t start = function.code_start + table.bias;
    if (start + function.code_bytes > start && !visit({entry, link, table.bias}, start, start + function.code_bytes)) {
      return;
    }
    // LLVM's unwinder is given descriptions one at a time.
    if (table.kind == FrameTable::Kind::registered && entry == table.start) return;
  }
}

// FNV-1a, and never 0.
uint32_t checksum_of(const FrameEntry& entry) {
  uint32_t sum = 2166136261;
  for (const uint8_t* start : {entry.description, entry.common}) {
    const uint8_t* const end = EntryHeader(start).end();
    for (const uint8_t* byte = start; byte < end; ++byte) sum = (sum ^ *byte) * 16777619;
  }
  return sum | 1;
}

bool is_unchanged(const FrameEntry& entry, uint32_t checksum) {
  const FrameTable table{FrameTable::Kind::registered, entry.common};
  EntryChecker checker(table);
  return checker.is_whole(entry.common) && checker.is_whole(entry.description) && checksum_of(entry) == checksum;
}

}  // namespace

uintptr_t first_described_address(const uint8_t* table) {
  uintptr_t first = 0;
  for_each_function({FrameTable::Kind::registered, table}, [&](FrameEntry /*entry*/, uintptr_t start, uintptr_t) {
    first = start;
    return false;
  });
  return first;
}

size_t FrameIndex::bucket_of(const void* owner) {
  return reinterpret_cast<uintptr_t>(owner) * 0x9e3779b97f4a7c15 >> (64 - kBucketBits);
}

FrameIndex::Node* FrameIndex::take_node(const Host& host) {
  if (Node* node = free_nodes_) {
    free_nodes_ = node->next_by_owner;
    return node;
  }
  if (unused_count_ == 0) {
    // Each mapping is as large as all before it, so there are few.
    const size_t count = std::max<size_t>(count_, 1024);
    unused_nodes_ = static_cast<Node*>(host.map_memory(host.context, count * sizeof(Node)));
    if (unused_nodes_ == nullptr) return nullptr;
    unused_count_ = count;
  }
  return &unused_nodes_[--unused_count_];
}

void FrameIndex::insert(Node function, const Host& host) {
  const uintptr_t first = function.start >> kPageBits;
  const uintptr_t last = std::min((function.end - 1) >> kPageBits, first + kBuckets - 1);
  Node*& owned = buckets_->by_owner[bucket_of(function.owner)];
  for (uintptr_t page = first; page <= last; ++page) {
    Node* node = take_node(host);
    if (node == nullptr) return;
    function.page_bucket = page % kBuckets;
    function.next_by_page = buckets_->by_page[function.page_bucket];
    function.next_by_owner = owned;
    *node = function;
    ++count_;  // Also keeps the compiler from linking the node before it is filled.
    owned = node;
    buckets_->by_page[function.page_bucket] = node;
  }
}

void FrameIndex::add(const FrameTable& table, const void* owner, const Host& host) {
  if (buckets_ == nullptr) buckets_ = static_cast<Buckets*>(host.map_memory(host.context, sizeof(Buckets)));
  if (buckets_ == nullptr) return;
  const bool is_registered = table.kind == FrameTable::Kind::registered;
  for_each_function(table, [&](FrameEntry entry, uintptr_t start, uintptr_t end) {
    insert({.start = start,
            .end = end,
            .entry = entry,
            .owner = owner,
            .checksum = is_registered ? checksum_of(entry) : 0},
           host);
    if (is_registered) host.code_changed(start, end);
    return true;
  });
}

void FrameIndex::remove(const void* owner, const Host& host) {
  if (buckets_ == nullptr) return;
  for (Node** link = &buckets_->by_owner[bucket_of(owner)]; *link != nullptr;) {
    Node* const node = *link;
    if (node->owner != owner) {
      link = &node->next_by_owner;
      continue;
    }
    Node** in_page = &buckets_->by_page[node->page_bucket];
    while (*in_page != nullptr && *in_page != node) in_page = &(*in_page)->next_by_page;
    if (*in_page != nullptr) *in_page = node->next_by_page;
    *link = node->next_by_owner;
    --count_;
    const bool is_first_page = node->page_bucket == (node->start >> kPageBits) % kBuckets;
    if (node->checksum != 0 && is_first_page) host.code_changed(node->start, node->end);
    node->next_by_owner = free_nodes_;
    free_nodes_ = node;
  }
}

bool FrameIndex::find(uintptr_t address, FrameEntry& entry) const {
  if (buckets_ == nullptr) return false;
  for (const Node* node = buckets_->by_page[(address >> kPageBits) % kBuckets]; node != nullptr;
       node = node->next_by_page) {
    if (address < node->start || address >= node->end) continue;
    if (node->checksum != 0 && !is_unchanged(node->entry, node->checksum)) continue;
    entry = node->entry;
    return true;
  }
  return false;
}

}  // namespace tracelens::unwind
