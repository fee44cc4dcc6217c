#pragma once

#include <cstdint>
#include <cstdlib>
#include <new>
#include <type_traits>
#include <utility>

#include "collector/track/huge_pages.h"

namespace tracelens::track {

// A vector of plain values that grows through realloc. Large ones move by remapping, so there are never two copies.
template <class T>
class FlatArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  FlatArray() = default;
  FlatArray(FlatArray&& other) noexcept { *this = std::move(other); }
  FlatArray& operator=(FlatArray&& other) noexcept {
    std::swap(items_, other.items_), std::swap(size_, other.size_), std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~FlatArray() { std::free(items_); }

  uint32_t size() const { return size_; }
  T& operator[](size_t index) const { return items_[index]; }
  T* begin() const { return items_; }
  T* end() const { return items_ + size_; }

  // Returns the new item's index.
  uint32_t add(const T& item) {
    if (size_ == capacity_) grow();
    items_[size_] = item;
    return size_++;
  }

  // An array that is read at random should get its room at once, since remapping breaks up its huge pages.
  void reserve(uint32_t capacity) {
    if (capacity <= capacity_) return;
    void* items = std::realloc(static_cast<void*>(items_), capacity * sizeof(T));
    if (items == nullptr) throw std::bad_alloc();
    prefer_huge_pages(items, capacity * sizeof(T));
    items_ = static_cast<T*>(items);
    capacity_ = capacity;
  }

 private:
  void grow() {
    if (capacity_ >= 1U << 31) throw std::bad_alloc();
    reserve(capacity_ == 0 ? 16 : 2 * capacity_);
  }

  T* items_ = nullptr;
  uint32_t size_ = 0;
  uint32_t capacity_ = 0;
};

}  // namespace tracelens::track
