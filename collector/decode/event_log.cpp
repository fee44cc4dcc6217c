#include "collector/decode/event_log.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/gzip.h"
#include "base/temporary_file.h"
#include "collector/profile/destination.h"

namespace tracelens::decode {

EventLog::EventLog(std::string path)
    : path_(std::move(path)), json_([this](std::string_view bytes) { write_bytes(bytes); }) {
  if (path_.ends_with(kGzipExtension)) {
    throw UserError(
        fmt::format("cannot write {}: events are not compressed. Give --events a name without .gz.", path_));
  }
  try {
    Destination destination = locate_output(path_);
    file_ = std::move(destination.inherited);
    if (!file_) file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0600));
    if (!file_) throw_errno();
    if (destination.is_shared) spool_ = open_spool();
    is_to_be_emptied_ = !destination.is_stream;
  } catch (const std::system_error& error) {
    throw UserError(
        fmt::format("cannot write {}: {}. Give --events another path.", path_, describe_error(error.code().value())));
  }
}

void EventLog::add(int64_t pid, int64_t tid, const track::CallEvent& call) {
  std::string_view texts = call.texts;
  if (!failure_.empty() || protocol::take_effects(call.key.function(), texts).is_paused != 0) return;
  events_.push_back({pid, tid, call, std::string(texts)});
}

void EventLog::try_to_write(const std::function<void()>& write) {
  try {
    write();
  } catch (const std::system_error& error) {
    failure_ = fmt::format("the events in {} stop early: {}", path_, describe_error(error.code().value()));
  }
}

void EventLog::write_bytes(std::string_view bytes) {
  if (std::exchange(is_to_be_emptied_, false)) std::ignore = ftruncate(file_.get(), 0);
  if (failure_.empty()) try_to_write([&] { write_bytes_to(spool_ ? spool_.get() : file_.get(), bytes); });
}

void EventLog::write_argument(protocol::Notation notation, protocol::Word value, std::string_view& texts) {
  switch (notation) {
    case protocol::Notation::text: {
      const std::string_view text = protocol::take_text(texts);
      return value != 0 ? json_.value(text) : json_.null();
    }
    case protocol::Notation::signed_int:
      return json_.value(static_cast<int32_t>(value));
    case protocol::Notation::signed_long:
      return json_.value(static_cast<int64_t>(value));
    case protocol::Notation::flags:
    case protocol::Notation::mode:
      return json_.value(static_cast<uint32_t>(value));
    case protocol::Notation::size:
    case protocol::Notation::pointer:
      return json_.value(value);
  }
}

void EventLog::write_event(const Event& event) {
  const protocol::CallRecord& record = event.call.record;
  const protocol::Function function = event.call.key.function();
  const protocol::FunctionInfo& info = protocol::info(function);
  // A thread that was stamped and then put off the CPU can publish after later events were written.
  json_.field("time_ns", last_ns_ = std::max(last_ns_, event.call.time_ns));
  json_.field("pid", event.pid);
  json_.field("tid", event.tid);
  json_.field("function", std::string_view(protocol::display_name(function)));
  json_.key("args").open('[');
  std::string_view texts = event.texts;
  for (size_t number = 0; info.arguments[number] != '\0'; ++number) {
    write_argument(protocol::notation_of(info.arguments[number]), record.arguments[number], texts);
  }
  json_.close(']');
  const bool has_result = info.result != protocol::Result::none && event.call.end_is_seen();
  has_result ? json_.field("result", static_cast<int64_t>(record.result)) : json_.key("result").null();
  if (record.error != 0) json_.field("errno", std::string_view(track::failure_name(record.error)));
  if (record.duration_ticks != 0) json_.field("duration_ns", event.call.duration_ns);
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

void EventLog::finish() {
  flush();
  write_bytes("");  // An earlier run's events go, even if this one had none.
  if (spool_) try_to_write([&] { copy_spool(std::exchange(spool_, {}), file_.get()); });
}

}  // namespace tracelens::decode
