#include "cli/launch/program_process.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>
#include <filesystem>

#include "base/error.h"
#include "cli/launch/channel.h"
#include "cli/launch/system.h"
#include "collector/platform/platform.h"
#include "collector/platform/program_path.h"
#include "interpose/protocol/handshake.h"
#include "interpose/protocol/pid_namespace.h"
#include "interpose/protocol/program.h"

namespace tracelens::launch {
namespace {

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
  // A static program loads no library, but hands the variable on to the programs that it starts.
  const bool is_other =
      kind == protocol::ProgramKind::other_libc || (kind != protocol::ProgramKind::alike && has_other_libc());
  if (is_other) path.replace_filename(protocol::kLibraryOfOtherLibc);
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

// systemd names the process that its sockets and its watchdog are meant for, and any other ignores them.
void take_over_service_variables(pid_t run) {
  const std::string own_pid = std::to_string(getpid());
  for (const char* variable : {"LISTEN_PID", "WATCHDOG_PID", kServicePidVariable}) {
    if (!names_process(variable, run)) continue;
    setenv(variable, own_pid.c_str(), 1);
    // This second check of LISTEN_PID is optional.
    if (variable == std::string_view("LISTEN_PID")) unsetenv("LISTEN_PIDFDID");
  }
}

[[noreturn]] void become_program(const Descriptor& parent, const std::filesystem::path& library,
                                 const std::vector<std::string>& command) {
  const std::string session = receive(parent, true);
  if (session.empty()) _exit(125);
  setenv(protocol::kSessionVariable, session.c_str(), 1);
  if (!library.empty()) preload(library);
  take_over_service_variables(getppid());
  execute(command);
  transmit(parent, std::to_string(errno));
  _exit(127);
}

}  // namespace

bool names_process(const char* variable, pid_t pid) {
  const char* value = std::getenv(variable);
  return value != nullptr && value == std::to_string(pid);
}

pid_t fork_for_program() {
  if (protocol::forks_into_other_pid_namespace()) throw UserError(protocol::kOtherPidNamespaceCause);
  // If our parent left SIGCHLD ignored, the program inherits that, but we could not wait.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) platform::fail("start the program");
  if (child == 0) std::signal(SIGCHLD, inherited);
  return child;
}

ProgramProcess::ProgramProcess(const std::vector<std::string>& command) {
  const std::filesystem::path library = find_library(command.front());
  Channel channel;
  pid_ = fork_for_program();
  if (pid_ == 0) {
    channel.near = Descriptor();
    become_program(channel.far, library, command);
  }
  socket_ = std::move(channel.near);
}

void ProgramProcess::start(const std::string& session) const { transmit(socket_, session + "\n"); }

int ProgramProcess::start_error() const { return std::atoi(receive(socket_).c_str()); }

}  // namespace tracelens::launch
