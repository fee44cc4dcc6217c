#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace tracelens::jit {

// Reads little-endian data that cannot be trusted. Past the end it yields zeros, and ok() is false from then on.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, uint64_t position = 0) : bytes_(bytes) { skip(position); }

  bool ok() const { return ok_; }
  void fail() { skip(UINT64_MAX); }
  size_t position() const { return position_; }
  size_t remaining() const { return bytes_.size() - position_; }

  std::string_view take(uint64_t count) {
    if (count > remaining()) {
      ok_ = false;
      position_ = bytes_.size();
      return {};
    }
    position_ += count;
    return bytes_.substr(position_ - count, count);
  }

  void skip(uint64_t count) { take(count); }
  void align(size_t unit) { skip((unit - position_ % unit) % unit); }

  // An unsigned number of 1 to 8 bytes.
  uint64_t number(size_t size) {
    uint64_t value = 0;
    std::string_view bytes = take(size);
    if (!bytes.empty()) std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }
  uint8_t u8() { return static_cast<uint8_t>(number(1)); }
  uint16_t u16() { return static_cast<uint16_t>(number(2)); }
  uint32_t u32() { return static_cast<uint32_t>(number(4)); }
  uint64_t u64() { return number(8); }

  // Text that ends in a zero byte.
  std::string_view c_string() {
    std::string_view text = take(bytes_.find('\0', position_) - position_);
    skip(1);
    return text;
  }

 private:
  std::string_view bytes_;
  size_t position_ = 0;
  bool ok_ = true;
};

}  // namespace tracelens::jit
