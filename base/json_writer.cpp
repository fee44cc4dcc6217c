#include "base/json_writer.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tracelens {
namespace {

constexpr size_t kBufferBytes = size_t{256} << 10;

bool needs_escaping(std::string_view text) {
  unsigned found = 0;
  for (const unsigned char byte : text) found |= unsigned{byte < ' ' || byte > '~' || byte == '"' || byte == '\\'};
  return found != 0;
}

}  // namespace

JsonWriter::JsonWriter(Sink sink)
    : sink_(std::move(sink)), buffer_(new char[kBufferBytes]), next_(buffer_.get()), end_(next_ + kBufferBytes) {}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  append(":");
  after_value_ = false;
  return *this;
}

void JsonWriter::open(char bracket) {
  literal({&bracket, 1});
  after_value_ = false;
}

void JsonWriter::close(char bracket) {
  append({&bracket, 1});
  after_value_ = true;
}

void JsonWriter::end_line() {
  append("\n");
  after_value_ = false;
}

void JsonWriter::flush() {
  const std::string_view full(buffer_.get(), next_);
  next_ = buffer_.get();
  if (!full.empty()) sink_(full);
}

void JsonWriter::value(std::string_view text) {
  // Names are megabytes of plain ASCII, which a copy writes ten times as fast.
  if (needs_escaping(text)) {
    literal(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    return;
  }
  literal("\"");
  append(text);
  append("\"");
}

void JsonWriter::literal(std::string_view text) {
  if (after_value_) append(",");
  append(text);
  after_value_ = true;
}

void JsonWriter::append(std::string_view text) {
  if (text.size() > static_cast<size_t>(end_ - next_)) flush();
  if (text.size() > kBufferBytes) {
    sink_(text);
  } else {
    next_ = std::copy(text.begin(), text.end(), next_);
  }
}

}  // namespace tracelens
