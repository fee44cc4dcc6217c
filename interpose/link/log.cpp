#include "interpose/link/log.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>

#include "interpose/platform/platform.h"
#include "interpose/protocol/call_effects.h"
#include "interpose/protocol/error_names.h"

namespace tracelens {
namespace {

constexpr size_t kLongestText = 256;

platform::FileIdentity first_standard_error;

class Line {
 public:
  void add_list(const char* format, va_list arguments) {
    const int wanted = vsnprintf(text_ + length_, sizeof text_ - length_, format, arguments);
    length_ = length_ + wanted < sizeof text_ ? length_ + wanted : sizeof text_ - 1;
  }

  __attribute__((format(printf, 2, 3))) void add(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_list(format, arguments);
    va_end(arguments);
  }

  void write() {
    if (platform::standard_error_identity() != first_standard_error) return;
    // The program's text must not act on the terminal: C0 controls, and C1 controls in UTF-8.
    for (size_t at = 0; at < length_; ++at) {
      const auto byte = static_cast<uint8_t>(text_[at]);
      const bool is_c1 = byte == 0xc2 && static_cast<uint8_t>(text_[at + 1]) < 0xa0;
      if (is_c1) text_[at + 1] = '?';
      if (is_c1 || byte < 0x20 || byte == 0x7f) text_[at] = '?';
    }
    text_[length_] = '\n';
    platform::write_standard_error({text_, length_ + 1});
  }

 private:
  char text_[768];
  size_t length_ = 0;
};

void add_value(Line& line, protocol::Notation notation, protocol::Word value) {
  switch (notation) {
    case protocol::Notation::text:
      return line.add("NULL");
    case protocol::Notation::signed_int:
      return line.add("%" PRId32, static_cast<int32_t>(value));
    case protocol::Notation::signed_long:
      return line.add("%" PRId64, static_cast<int64_t>(value));
    case protocol::Notation::size:
      return line.add("%" PRIu64, value);
    case protocol::Notation::flags:
      return line.add("0x%" PRIx32, static_cast<uint32_t>(value));
    case protocol::Notation::mode:
      return line.add("%#" PRIo32, static_cast<uint32_t>(value));
    case protocol::Notation::pointer:
      return line.add("0x%" PRIx64, value);
  }
}

void add_argument(Line& line, char kind, protocol::Word value, std::string_view& texts) {
  const protocol::Notation notation = protocol::notation_of(kind);
  const std::string_view text = notation == protocol::Notation::text ? protocol::take_text(texts) : "";
  if (notation != protocol::Notation::text || value == 0) return add_value(line, notation, value);
  const int shown = static_cast<int>(text.size() < kLongestText ? text.size() : kLongestText);
  const char* quote = kind == 'P' ? "" : "\"";
  line.add("%s%.*s%s%s", quote, shown, text.data(), text.size() > kLongestText ? "..." : "", quote);
}

void add_error(Line& line, protocol::Word error) {
  const char* name = protocol::error_name(error);
  name != nullptr ? line.add(" (%s)", name) : line.add(" (error %" PRIu64 ")", error);
}

}  // namespace

void remember_standard_error() { first_standard_error = platform::standard_error_identity(); }

void complain(const char* format, ...) {
  Line line;
  line.add("tracelens: ");
  va_list arguments;
  va_start(arguments, format);
  line.add_list(format, arguments);
  va_end(arguments);
  line.write();
}

void log_call(const protocol::CallRecord& call, std::string_view texts, bool has_returned) {
  const platform::ErrnoKeeper keeper;
  const protocol::Function function{static_cast<uint8_t>(call.function)};
  const protocol::FunctionInfo& info = protocol::info(function);
  if (protocol::take_effects(function, texts).is_paused != 0) return;
  Line line;
  line.add("[%d] %s(", platform::process_id(), protocol::display_name(function));
  for (size_t number = 0; info.arguments[number] != '\0'; ++number) {
    if (number > 0) line.add(", ");
    add_argument(line, info.arguments[number], call.arguments[number], texts);
  }
  line.add(")");
  if (!has_returned || info.result == protocol::Result::unseen) {
    line.add(" = ?");
  } else if (info.result != protocol::Result::none) {
    line.add(" = ");
    add_value(line, protocol::is_address(info.result) ? protocol::Notation::pointer : protocol::Notation::signed_long,
              call.result);
  }
  if (call.error != 0) add_error(line, call.error);
  line.write();
}

}  // namespace tracelens
