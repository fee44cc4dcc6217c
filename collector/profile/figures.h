#pragma once

#include <cstdint>
#include <vector>

namespace tracelens::profile {

// A long column of numbers. Most sites' figures are small, and take two bytes each.
class Figures {
 public:
  size_t size() const { return narrow_.size(); }
  void reserve(size_t rows) { narrow_.reserve(rows); }
  size_t memory() const { return narrow_.size() * sizeof(uint16_t) + wide_.size() * sizeof(uint64_t); }

  void push_back(uint64_t number) {
    if (narrow_.size() % kGroup == 0 || number >= kWide) [[unlikely]] {
      number = make_narrow(number);
    }
    narrow_.push_back(static_cast<uint16_t>(number));
  }

  uint64_t operator[](size_t row) const {
    return narrow_[row] < kWide ? narrow_[row] : wide_[first_wide_[row / kGroup] + narrow_[row] - kWide];
  }

 private:
  static constexpr size_t kGroup = 256;
  static constexpr uint64_t kWide = 0x10000 - kGroup;

  [[gnu::noinline]] uint64_t make_narrow(uint64_t number) {
    if (narrow_.size() % kGroup == 0) first_wide_.push_back(static_cast<uint32_t>(wide_.size()));
    if (number < kWide) return number;
    wide_.push_back(number);
    return kWide + wide_.size() - 1 - first_wide_.back();
  }

  std::vector<uint16_t> narrow_;  // From kWide up, the place of the number among the wide ones of its group of rows.
  std::vector<uint64_t> wide_;
  std::vector<uint32_t> first_wide_;  // Of each group.
};

}  // namespace tracelens::profile
