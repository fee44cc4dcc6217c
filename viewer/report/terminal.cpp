#include "viewer/report/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "base/text.h"
#include "base/units.h"

namespace tracelens::viewer {
namespace {

constexpr std::array kStyleCodes{"", "1", "2", "1;36", "32", "33", "1;31"};

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

}  // namespace

Span::Span(std::string_view text, Style style) : text(printable(text)), style(style) {}

size_t width_of(std::string_view text) { return static_cast<size_t>(std::ranges::count_if(text, starts_character)); }

std::string abridge(std::string_view text, size_t width) {
  if (width_of(text) <= width) return std::string(text);
  size_t head = width * 2 / 3;
  size_t tail = text.size() - (width - head - 1);
  while (head > 0 && !starts_character(text[head])) --head;
  while (tail < text.size() && !starts_character(text[tail])) ++tail;
  return fmt::format("{}…{}", text.substr(0, head), text.substr(tail));
}

std::string percent(uint64_t part, uint64_t whole) {
  if (part == 0) return "0%";
  if (part >= whole) return "100%";
  const double share = 100 * static_cast<double>(part) / static_cast<double>(whole);
  return share < 0.5 ? "<1%" : fmt::format("{}%", std::min(std::lround(share), 99L));
}

std::string format_date(int64_t unix_ms) {
  const std::time_t seconds = unix_ms / 1000;
  std::tm parts{};
  std::array<char, 64> text{};
  if (gmtime_r(&seconds, &parts) != nullptr) std::strftime(text.data(), text.size(), "%F %T UTC", &parts);
  return text.data();
}

void add_size(std::string& text, uint64_t bytes, std::string_view what) {
  if (bytes > 0) text += fmt::format(", {} {}", format_size(bytes), what);
}

void Terminal::line(const Line& spans) {
  std::string text;
  for (const Span& span : spans) {
    const bool painted = colour_ && span.style != Style::plain && !span.text.empty();
    text += painted ? fmt::format("\x1b[{}m{}\x1b[0m", kStyleCodes.at(static_cast<size_t>(span.style)), span.text)
                    : span.text;
  }
  text.erase(text.find_last_not_of(' ') + 1);
  sink_(text + '\n');
}

void Terminal::heading(std::string_view title, std::string_view remark) {
  line();
  line({{title, Style::strong}, "  ", {remark, Style::faint}});
}

void Terminal::table(std::string_view alignment, const std::vector<Line>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const Line& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), width_of(row[i].text));
  }
  for (const Line& row : rows) {
    Line spans;
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const size_t gap = widths[i] - width_of(row[i].text);
      spans.emplace_back(std::string(2 + (alignment[i] == '>' ? gap : 0), ' '));
      spans.push_back(row[i]);
      spans.emplace_back(std::string(alignment[i] == '<' ? gap : 0, ' '));
    }
    line(spans);
  }
}

Line captions(std::initializer_list<std::string_view> names) {
  Line row;
  for (const std::string_view name : names) row.emplace_back(name, Style::faint);
  return row;
}

}  // namespace tracelens::viewer
