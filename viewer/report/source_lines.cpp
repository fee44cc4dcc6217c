#include "viewer/report/source_lines.h"

#include <fmt/format.h>

#include <algorithm>

namespace tracelens::viewer {
namespace {

std::string without_tabs(std::string_view line) {
  constexpr size_t kTabWidth = 4;
  std::string text;
  for (const char letter : line)
    letter == '\t' ? text.append(kTabWidth - text.size() % kTabWidth, ' ') : text += letter;
  return text;
}

}  // namespace

std::vector<Line> source_lines(const SourceExcerpt& excerpt, uint32_t marked) {
  constexpr size_t kLongestSourceLine = 120;
  std::vector<std::string> texts(excerpt.lines.size());
  std::ranges::transform(excerpt.lines, texts.begin(), without_tabs);
  size_t indent = std::string::npos;
  for (const std::string& text : texts) indent = std::min(indent, text.find_first_not_of(' '));

  std::vector<Line> lines;
  const size_t width = std::to_string(excerpt.first_line + texts.size() - 1).size();
  for (uint32_t number = excerpt.first_line; const std::string& text : texts) {
    const Style style = number == marked ? Style::plain : Style::faint;
    lines.push_back(
        {{fmt::format("{:>{}} {} ", number, width, number == marked ? '>' : '|'), style},
         {abridge(std::string_view(text).substr(std::min(indent, text.size())), kLongestSourceLine), style}});
    ++number;
  }
  if (!excerpt.remark.empty()) {
    lines.push_back({{(texts.empty() ? "no source: " : "") + excerpt.remark, Style::faint}});
  }
  return lines;
}

}  // namespace tracelens::viewer
