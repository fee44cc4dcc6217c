#include "collector/server/failure.h"

#include <cstdio>
#include <exception>

#include "collector/profile/write.h"

namespace tracelens::server {
namespace {

// Given back first, so that there is memory for the report.
constexpr size_t kReserveBytes = size_t{2} << 20;

struct {
  Server* server = nullptr;
  int starter = -1;
  std::unique_ptr<char[]> reserve;
} failure_report;

const char* cause_of(const std::exception_ptr& exception) {
  try {
    if (exception) std::rethrow_exception(exception);
  } catch (const std::bad_alloc&) {
    return "it ran out of memory. Raise `ulimit -v` or the container's limit, or use --sample";
  } catch (const std::exception& error) {
    return error.what();
  }
  return "an internal error";
}

[[noreturn]] void report_failure() {
  static std::mutex first_only;
  first_only.lock();
  failure_report.reserve.reset();
  const output::ProfileOutput& output = failure_report.server->output();
  protocol::SessionPage& page = failure_report.server->page();
  const std::exception_ptr exception = std::current_exception();
  std::snprintf(page.failure, sizeof page.failure, "the collector failed, and the profile is incomplete: %s.",
                cause_of(exception));
  try {
    // A checkpoint is worth more than this, and says that it is not the end.
    if (!output.has_written() && output.takes_more()) {
      const profile::Profile empty{.notices = {{profile::notice::kStoppedEarly, page.failure}}};
      write_file(output.path(), [&](const Sink& sink) { profile::write_profile(empty, sink); });
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the line on stderr is all that is left
  }
  if (failure_report.starter >= 0) send_reply(failure_report.starter, {.is_error = true, .text = page.failure});
  platform::stop_listening();
  _exit(1);
}

}  // namespace

void report_failures(Server& server, int starter) {
  failure_report = {&server, starter, std::unique_ptr<char[]>(new char[kReserveBytes])};
  std::set_terminate(report_failure);
}

}  // namespace tracelens::server
