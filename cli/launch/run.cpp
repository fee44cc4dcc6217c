#include "cli/launch/run.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "base/error.h"
#include "cli/launch/channel.h"
#include "cli/launch/collector_link.h"
#include "collector/platform/platform.h"
#include "collector/platform/program_path.h"
#include "interpose/protocol/handshake.h"
#include "interpose/protocol/program.h"

namespace tracelens::launch {
namespace {

using platform::fail;

volatile pid_t forward_to = 0;

void execute(const std::vector<std::string>& command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());
}

std::string join_lists(const char* first, const char* second) {
  const bool has_first = first != nullptr && *first != '\0';
  const bool has_second = second != nullptr && *second != '\0';
  return fmt::format("{}{}{}", has_first ? first : "", has_first && has_second ? ":" : "", has_second ? second : "");
}

// Empty if no installed library suits the program. The collector then explains.
std::filesystem::path find_library(const std::string& program) {
  const auto folder = std::filesystem::path(platform::own_executable()).parent_path();
  auto path = (folder / TRACELENS_LIBRARY_FROM_COMMAND).lexically_normal();
  if (access(path.c_str(), R_OK) != 0) {
    throw UserError(fmt::format("cannot read {}: {}. Install the library beside the command.", path.string(),
                                describe_error(errno)));
  }
  if (path.string().find(':') != std::string::npos) {
    throw UserError(
        fmt::format("the loader cannot preload {}, as its path has a colon. Move tracelens.", path.string()));
  }
  const auto kind = protocol::kind_of_program(AT_FDCWD, platform::find_program(program).value_or(program).c_str());
  if (kind == protocol::ProgramKind::other_cpu || kind == protocol::ProgramKind::is_32_bit) return {};
  if (kind == protocol::ProgramKind::other_libc) path.replace_filename(protocol::kLibraryOfOtherLibc);
  return access(path.c_str(), R_OK) == 0 ? path : std::filesystem::path();
}

void preload(std::filesystem::path library) {
  // LD_PRELOAD cannot hold a path with a space.
  if (library.string().find_first_of(protocol::kPreloadSeparators) != std::string::npos) {
    const std::string folders = join_lists(std::getenv(protocol::kSearchVariable), library.parent_path().c_str());
    setenv(protocol::kSearchVariable, folders.c_str(), 1);
    library = library.filename();
  }
  setenv(protocol::kPreloadVariable, join_lists(library.c_str(), std::getenv(protocol::kPreloadVariable)).c_str(), 1);
}

// The program's process exists before the collector, which names the profile after its pid. It waits to be told the
// session, and reports a failure to start.
[[noreturn]] void become_program(const Descriptor& parent, const std::filesystem::path& library,
                                 const std::vector<std::string>& command) {
  const std::string session = receive(parent, true);
  if (session.empty()) _exit(125);
  setenv(protocol::kSessionVariable, session.c_str(), 1);
  if (!library.empty()) preload(library);
  execute(command);
  transmit(parent, std::to_string(errno));
  _exit(127);
}

// The terminal sends its signals to the program as well. Any other sender meant the program, and knew only our pid.
void forward_signals(pid_t program) {
  forward_to = program;
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = [](int signal, siginfo_t* info, void*) {
    const bool from_terminal = (signal == SIGINT || signal == SIGQUIT || signal == SIGHUP) && info->si_pid == 0;
    if (forward_to > 0 && !from_terminal && info->si_pid != forward_to) kill(forward_to, signal);
  };
  for (const int signal : {SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2}) sigaction(signal, &action, nullptr);
}

int wait_for(pid_t program) {
  int status = 0;
  // As a container's first process, we inherit every orphan.
  for (pid_t ended = 0; ended != program;) {
    if ((ended = retry([&] { return waitpid(getpid() == 1 ? -1 : program, &status, 0); })) < 0)
      fail("wait for the program");
  }
  forward_to = 0;
  return status;
}

}  // namespace

Outcome run(const std::vector<std::string>& command, const Summarize& summarize, const std::function<void()>& on_wait) {
  const std::filesystem::path library = find_library(command.front());
  Channel to_program;
  // If our parent left SIGCHLD ignored, the program inherits that, but we could not wait.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  const pid_t program = fork();
  if (program < 0) fail("start the program");
  if (program == 0) {
    std::signal(SIGCHLD, inherited);
    to_program.near = Descriptor();
    become_program(to_program.far, library, command);
  }
  to_program.far = Descriptor();

  const CollectorLink collector(program, command, summarize);
  forward_signals(program);
  transmit(to_program.near, collector.session() + "\n");
  const std::string start_error = receive(to_program.near);
  const int status = wait_for(program);
  if (!start_error.empty()) {
    collector.cancel();
    const int error = std::stoi(start_error);
    return {.exit_status = error == ENOENT ? 127 : 126,
            .failure = fmt::format("cannot run {}: {}. Check its name and its permissions.", command.front(),
                                   describe_error(error))};
  }
  return collector.finish(status, on_wait);
}

}  // namespace tracelens::launch
