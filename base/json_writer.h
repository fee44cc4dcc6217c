#pragma once

#include <charconv>
#include <concepts>
#include <memory>
#include <string_view>

#include "base/sink.h"

namespace tracelens {

// Streams compact JSON, and puts the commas in. Nothing is complete until flush().
class JsonWriter {
 public:
  explicit JsonWriter(Sink sink);

  JsonWriter& key(std::string_view name);
  void open(char bracket);
  void close(char bracket);
  void end_line();
  void flush();

  void null() { literal("null"); }
  void value(std::same_as<bool> auto truth) { literal(truth ? "true" : "false"); }
  // Bytes that are not UTF-8 become U+FFFD.
  void value(std::string_view text);
  // A number that is already spelled out.
  void literal(std::string_view text);

  template <std::integral Integer>
  requires(!std::same_as<Integer, bool>) void value(Integer number) {
    if (end_ - next_ <= kLongestNumber) flush();
    char* out = next_;
    *out = ',';
    out += static_cast<int>(after_value_);
    if (static_cast<uint64_t>(number) < 10) {  // Most of a profile.
      *out++ = static_cast<char>('0' + number);
    } else {
      out = std::to_chars(out, out + kLongestNumber, number).ptr;
    }
    next_ = out;
    after_value_ = true;
  }

  template <class Value>
  void field(std::string_view name, const Value& content) {
    key(name).value(content);
  }

  template <class Range, class Write>
  void array(const Range& items, Write write) {
    open('[');
    for (const auto& item : items) write(item);
    close(']');
  }

  template <class Range>
  void array(const Range& items) {
    array(items, [&](const auto& item) { value(item); });
  }

  template <class Write>
  void object(Write write) {
    open('{');
    write();
    close('}');
  }

 private:
  static constexpr int kLongestNumber = 20;

  void append(std::string_view text);

  Sink sink_;
  std::unique_ptr<char[]> buffer_;
  char* next_;
  char* end_;
  bool after_value_ = false;
};

}  // namespace tracelens
