#include "collector/server/failure.h"

#include <cstdio>
#include <cstdlib>
#include <exception>

#include "collector/profile/write.h"

namespace tracelens::server {
namespace {

// Given back first, so that there is memory for the report.
constexpr size_t kReserveBytes = size_t{2} << 20;
constexpr char kOutOfMemory[] = "it ran out of memory. Raise `ulimit -v` or the container's limit, or use --sample";

struct {
  Server* server = nullptr;
  int starter = -1;
  std::unique_ptr<char[]> reserve;
  Reply reply;  // With room for its text, since even the reserve may not be had again.
} failure_report;

const char* cause_of(const std::exception_ptr& exception) {
  try {
    if (exception) std::rethrow_exception(exception);
  } catch (const std::bad_alloc&) {
    return kOutOfMemory;
  } catch (const std::exception& error) {
    return error.what();
  }
  return "an internal error";
}

[[noreturn]] void report_failure(const char* cause) {
  static std::mutex first_only;
  first_only.lock();
  failure_report.reserve.reset();
  const output::ProfileOutput& output = failure_report.server->output();
  protocol::SessionPage& page = failure_report.server->page();
  std::snprintf(page.failure, sizeof page.failure, "the collector failed, and the profile is incomplete: %s.", cause);
  try {
    // A checkpoint is worth more than this, and says that it is not the end.
    if (!output.has_written() && output.takes_more()) {
      const profile::Profile empty{.notices = {{profile::notice::kStoppedEarly, page.failure}}};
      write_file(output.path(), [&](const Sink& sink) { profile::write_profile(empty, sink); });
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the line on stderr is all that is left
  }
  failure_report.reply.text = page.failure;
  if (failure_report.starter >= 0) send_reply(failure_report.starter, failure_report.reply);
  platform::stop_listening();
  _exit(1);
}

}  // namespace

void report_failures(Server& server, int starter) {
  failure_report = {&server, starter, std::unique_ptr<char[]>(new char[kReserveBytes]), {.is_error = true}};
  failure_report.reply.text.reserve(sizeof server.page().failure);
  std::set_terminate([] { report_failure(cause_of(std::current_exception())); });
  // We end by _exit alone. libdw and libiberty call exit when they get no memory.
  std::atexit([] { report_failure(kOutOfMemory); });
}

}  // namespace tracelens::server
