#include "interpose/session/log.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>

#include "interpose/os/os.h"

namespace tracelens {
namespace {

os::FileIdentity first_standard_error;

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
    if (os::standard_error_identity() != first_standard_error) return;
    // The program's text must not act on the terminal: C0 controls, and C1 controls in UTF-8.
    for (size_t at = 0; at < length_; ++at) {
      const auto byte = static_cast<uint8_t>(text_[at]);
      const bool is_c1 = byte == 0xc2 && static_cast<uint8_t>(text_[at + 1]) < 0xa0;
      if (is_c1) text_[at + 1] = '?';
      if (is_c1 || byte < 0x20 || byte == 0x7f) text_[at] = '?';
    }
    text_[length_] = '\n';
    os::write_standard_error({text_, length_ + 1});
  }

 private:
  char text_[768];
  size_t length_ = 0;
};

void add_argument(Line& line, char kind, wire::Word value, std::string_view& texts) {
  if (wire::is_text(kind)) {
    const std::string_view text = wire::take_text(texts);
    line.add("\"%.*s\"", static_cast<int>(text.size() < 256 ? text.size() : 256), text.data());
  } else if (kind == 'p' || kind == 'x') {
    line.add("0x%" PRIx64, kind == 'x' ? static_cast<uint32_t>(value) : value);
  } else if (kind == 'o') {
    line.add("%#o", static_cast<uint32_t>(value));
  } else if (kind == 'u') {
    line.add("%" PRIu64, value);
  } else {
    line.add("%" PRId64, kind == 'd' ? static_cast<int32_t>(value) : static_cast<int64_t>(value));
  }
}

}  // namespace

void remember_standard_error() { first_standard_error = os::standard_error_identity(); }

void complain(const char* format, ...) {
  Line line;
  line.add("tracelens: ");
  va_list arguments;
  va_start(arguments, format);
  line.add_list(format, arguments);
  va_end(arguments);
  line.write();
}

void log_call(const wire::CallRecord& call, std::string_view texts, bool has_returned) {
  const os::ErrnoKeeper keeper;
  const wire::Function function{static_cast<uint8_t>(call.function)};
  const wire::FunctionInfo& info = wire::info(function);
  Line line;
  line.add("[%d] %s(", os::process_id(), wire::display_name(function));
  for (size_t number = 0; info.arguments[number] != '\0'; ++number) {
    if (number > 0) line.add(", ");
    add_argument(line, info.arguments[number], call.arguments[number], texts);
  }
  line.add(")");
  if (has_returned && info.result != wire::Result::none) {
    line.add(" = ");
    add_argument(line, wire::is_address(info.result) ? 'p' : 'l', call.result, texts);
  }
  if (call.error != 0) line.add(" (errno %d)", static_cast<int>(call.error));
  line.write();
}

}  // namespace tracelens
