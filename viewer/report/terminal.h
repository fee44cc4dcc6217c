// Lines and tables for a terminal. All text passes through printable() on its way in.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/sink.h"

namespace tracelens::viewer {

enum class Style : uint8_t { plain, strong, faint, code, good, notice, bad };

struct Span {
  Span(std::string_view text, Style style = Style::plain);  // NOLINT(*-explicit-*): a string is a plain span.
  Span(const std::string& text) : Span(std::string_view(text)) {}
  Span(const char* text) : Span(std::string_view(text)) {}

  std::string text;
  Style style;
};

using Line = std::vector<Span>;

// In characters.
size_t width_of(std::string_view text);
// At most `width` characters, with the middle left out.
std::string abridge(std::string_view text, size_t width);
// "48%", and never "0%" or "100%" unless it is so.
std::string percent(uint64_t part, uint64_t whole);
std::string format_date(int64_t unix_ms);
// Appends ", 1.50 KiB what", unless there are no bytes.
void add_size(std::string& text, uint64_t bytes, std::string_view what);

class Terminal {
 public:
  Terminal(Sink sink, bool colour) : sink_(std::move(sink)), colour_(colour) {}

  void line(const Line& spans = {});
  void heading(std::string_view title, std::string_view remark = {});
  // `alignment` has a '<' or a '>' for each column. A row may stop short.
  void table(std::string_view alignment, const std::vector<Line>& rows);

 private:
  Sink sink_;
  bool colour_;
};

// A table's first row.
Line captions(std::initializer_list<std::string_view> names);

}  // namespace tracelens::viewer
