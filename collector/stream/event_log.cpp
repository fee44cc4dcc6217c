#include "collector/stream/event_log.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "collector/profile/error.h"

namespace tracelens::stream {

EventLog::EventLog(std::string path)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_APPEND, 0600)),
      json_([this](std::string_view bytes) { write_bytes(bytes); }) {
  if (!file_) {
    throw UserError(fmt::format("cannot write {}: {}. Give --events another path.", path_, describe_error(errno)));
  }
}

void EventLog::add(int64_t pid, int64_t tid, const books::Call& call) {
  if (failure_.empty()) events_.push_back({pid, tid, call, std::string(call.texts)});
}

void EventLog::write_bytes(std::string_view bytes) {
  // A pipe cannot be emptied, and need not be.
  if (!std::exchange(is_emptied_, true)) std::ignore = ftruncate(file_.get(), 0);
  while (!bytes.empty() && failure_.empty()) {
    const ssize_t written = retry([&] { return write(file_.get(), bytes.data(), bytes.size()); });
    if (written < 0) failure_ = fmt::format("the events in {} stop early: {}", path_, describe_error(errno));
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void EventLog::write_event(const Event& event) {
  const wire::CallRecord& record = event.call.record;
  const wire::Function function = event.call.key.function();
  const wire::FunctionInfo& info = wire::info(function);
  // A thread that was stamped and then put off the CPU can publish after later events were written.
  json_.field("time_ns", last_ns_ = std::max(last_ns_, event.call.time_ns));
  json_.field("pid", event.pid);
  json_.field("tid", event.tid);
  json_.field("function", std::string_view(wire::display_name(function)));
  json_.key("args").open('[');
  std::string_view texts = event.texts;
  for (size_t number = 0; info.arguments[number] != '\0'; ++number) {
    const char kind = info.arguments[number];
    const wire::Word value = record.arguments[number];
    if (wire::is_text(kind)) {
      json_.value(wire::take_text(texts));
    } else if (kind == 'd' || kind == 'l') {
      json_.value(kind == 'd' ? static_cast<int32_t>(value) : static_cast<int64_t>(value));
    } else {
      json_.value(kind == 'x' || kind == 'o' ? static_cast<uint32_t>(value) : value);
    }
  }
  json_.close(']');
  info.result == wire::Result::none ? json_.key("result").null()
                                    : json_.field("result", static_cast<int64_t>(record.result));
  if (record.error != 0) json_.field("errno", std::string_view(books::error_name(static_cast<int>(record.error))));
  json_.field("stack", profile::index(event.call.key.stack()));
}

void EventLog::flush() {
  if (events_.empty()) return;
  std::ranges::stable_sort(events_, {}, [](const Event& event) { return event.call.time_ns; });
  for (const Event& event : events_) {
    json_.object([&] { write_event(event); });
    json_.end_line();
  }
  json_.flush();
  events_.clear();
}

}  // namespace tracelens::stream
