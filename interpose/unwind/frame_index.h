// Finds a function's entries in the unwind tables that have no index of their own.
#pragma once

#include <atomic>

#include "interpose/unwind/frame_entries.h"

namespace tracelens::unwind {

struct FrameTable {
  enum class Kind : uint8_t {
    eh_frame,
    debug_frame,
    registered,  // In the form of .eh_frame, in memory of the program's, which may free it without a word.
  };

  Kind kind;
  const uint8_t* start;
  size_t bytes = SIZE_MAX;  // Unknown for a registered table.
  uintptr_t bias = 0;
};

// A hash table by page of code, since a JIT compiler adds and removes tables by the hundred thousand.
// The caller locks. A fork in the middle of a change leaves the child's copy usable.
class FrameIndex {
 public:
  // What the index needs while it changes.
  struct Host {
    void* (*map_memory)(void* context, size_t bytes);  // Zeroed, and null on failure.
    void (*code_changed)(uintptr_t start, uintptr_t end);
    void* context;
  };

  // Needs no lock.
  bool is_empty() const { return count_.load(std::memory_order_relaxed) == 0; }

  // `owner` is any address by which the table can be removed.
  void add(const FrameTable& table, const void* owner, const Host& host);
  void remove(const void* owner, const Host& host);
  bool find(uintptr_t address, FrameEntry& entry) const;

 private:
  static constexpr int kPageBits = 12;
  static constexpr int kBucketBits = 15;
  static constexpr size_t kBuckets = size_t{1} << kBucketBits;

  // One for each page that a function lies in.
  struct Node {
    uintptr_t start;
    uintptr_t end;
    FrameEntry entry;
    const void* owner;
    Node* next_by_page;
    Node* next_by_owner;
    uint32_t checksum;  // Of the entries of a registered table, and 0 for any other.
    uint32_t page_bucket;
  };
  struct Buckets {
    Node* by_page[kBuckets];
    Node* by_owner[kBuckets];
  };

  static size_t bucket_of(const void* owner);
  Node* take_node(const Host& host);
  void insert(Node function, const Host& host);

  Buckets* buckets_ = nullptr;
  Node* free_nodes_ = nullptr;
  Node* unused_nodes_ = nullptr;
  size_t unused_count_ = 0;
  std::atomic<size_t> count_ = 0;
};

// Of the first function that a registered table describes, or 0.
uintptr_t first_described_address(const uint8_t* table);

}  // namespace tracelens::unwind
