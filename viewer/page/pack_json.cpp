#include "viewer/page/pack_json.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace tracelens::page {
namespace {

constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr uint64_t kBase = 32;
constexpr size_t kShortestPacked = 64;  // In characters. Shorter arrays would not pay for the wrapping.

void append_number(uint64_t value, std::string& out) {
  for (; value >= kBase; value /= kBase) out += kDigits[kBase + value % kBase];
  out += kDigits[value];
}

// `numbers` is what stands between an array's brackets.
void append_packed(std::string_view numbers, std::string& out) {
  out += R"({"packed":")";
  size_t length = 0;
  uint64_t previous = 0;
  uint64_t repeats = 0;
  const auto end_run = [&] {
    if (repeats > 1) out += '*';
    if (repeats > 0) append_number(repeats > 1 ? repeats : previous, out);
    repeats = 0;
  };
  const char* const end = numbers.data() + numbers.size();
  for (const char* next = numbers.data(); next < end; ++next, ++length) {
    uint64_t value = 0;
    next = std::from_chars(next, end, value).ptr;
    if (length > 0 && value == previous) {
      ++repeats;
      continue;
    }
    end_run();
    append_number(value, out);
    previous = value;
  }
  end_run();
  out += R"(","length":)" + std::to_string(length) + "}";
}

// Copies the string that opens at `at`, and returns the position of its closing quote.
size_t append_string(std::string_view json, size_t at, std::string& out) {
  out += '"';
  for (++at; json.at(at) != '"'; ++at) {
    if (json[at] == '\\') out += json[at++];
    if (json[at] == '<') {
      out += "\\u003c";
    } else {
      out += json[at];
    }
  }
  out += '"';
  return at;
}

// The digits and commas that follow the bracket at `at`, if they are the whole array.
std::string_view numbers_after(std::string_view json, size_t at) {
  const std::string_view rest = json.substr(at + 1);
  const auto end = std::find_if(rest.begin(), rest.end(), [](char c) { return c != ',' && (c < '0' || c > '9'); });
  return end != rest.end() && *end == ']' ? std::string_view(rest.begin(), end) : std::string_view();
}

}  // namespace

std::string pack_json(std::string_view json) {
  std::string out;
  for (size_t at = 0; at < json.size(); ++at) {
    const std::string_view numbers = json[at] == '[' ? numbers_after(json, at) : std::string_view();
    if (numbers.size() >= kShortestPacked) {
      append_packed(numbers, out);
      at += numbers.size() + 1;
    } else if (json[at] == '"') {
      at = append_string(json, at, out);
    } else {
      out += json[at];
    }
  }
  return out;
}

}  // namespace tracelens::page
