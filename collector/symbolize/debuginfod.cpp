#include "collector/symbolize/debuginfod.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cstdlib>
#include <memory>

#include "base/command_output.h"
#include "base/descriptor.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/shell_word.h"

namespace tracelens::symbolize {
namespace {

#if defined(TRACELENS_STATIC)
void* load_client_library() { return nullptr; }
void* find_function(void* /*library*/, const char* /*name*/) { return nullptr; }
#else
void* load_client_library() { return dlopen("libdebuginfod.so.1", RTLD_NOW); }
void* find_function(void* library, const char* name) { return dlsym(library, name); }
#endif

// A client notes a 404 as an empty file, and then asks nobody for ten minutes. But the user may just have named another
// server, or uploaded the file.
void forget_miss(const std::string& build_id) {
  const std::string path = cached_debug_file(build_id);
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && status.st_size == 0) unlink(path.c_str());
}

}  // namespace

// As libdebuginfod decides it.
std::string cached_debug_file(const std::string& build_id) {
  std::string cache = variable("DEBUGINFOD_CACHE_PATH");
  if (cache.empty()) {
    cache = variable("HOME") + "/.debuginfod_client_cache";
    if (access(cache.c_str(), F_OK) != 0) cache = user_cache_folder() + "/debuginfod_client";
  }
  return fmt::format("{}/{}/debuginfo", cache, build_id);
}

Debuginfod::Debuginfod() {
  if (variable("DEBUGINFOD_URLS").find_first_not_of(" \t\n") == std::string::npos) {
    throw UserError("--debuginfod needs a server. Set DEBUGINFOD_URLS to its address.");
  }
  // By itself a client waits for 90 seconds, three times.
  setenv("DEBUGINFOD_TIMEOUT", "15", 0);
  setenv("DEBUGINFOD_RETRY_LIMIT", "0", 0);
  timeout_ = std::chrono::seconds(std::atoi(variable("DEBUGINFOD_TIMEOUT").c_str()));
  library_ = load_client_library();
}

Debuginfod::Answer Debuginfod::ask_library(const std::string& build_id) {
  const auto begin = reinterpret_cast<void* (*)()>(find_function(library_, "debuginfod_begin"));
  const auto end = reinterpret_cast<void (*)(void*)>(find_function(library_, "debuginfod_end"));
  const auto find =
      reinterpret_cast<int (*)(void*, const char*, int, char**)>(find_function(library_, "debuginfod_find_debuginfo"));
  void* client = begin != nullptr && end != nullptr && find != nullptr ? begin() : nullptr;
  if (client == nullptr) return ask_command(build_id);
  char* path = nullptr;
  const int result = find(client, build_id.c_str(), 0, &path);  // A length of 0 stands for hexadecimal.
  end(client);
  if (result == -ENOENT) return {.failure = "debuginfod does not have it"};
  if (result < 0) return {.failure = "debuginfod failed: " + describe_error(-result)};
  const Descriptor file(result);
  const std::unique_ptr<char, decltype(&std::free)> owned(path, &std::free);
  return {.path = path};
}

Debuginfod::Answer Debuginfod::ask_command(const std::string& build_id) {
  CommandOutput output = output_of(fmt::format("debuginfod-find debuginfo {} 2>&1", shell_word(build_id)));
  if (output.status == CommandOutput::kNoSuchCommand) {
    throw UserError(
        "--debuginfod needs the program debuginfod-find. Install the package debuginfod, or on Fedora "
        "elfutils-debuginfod-client.");
  }
  if (output.text.ends_with('\n')) output.text.pop_back();
  const std::string last_line = output.text.substr(output.text.rfind('\n') + 1);
  return output.status == 0 ? Answer{.path = last_line} : Answer{.failure = "debuginfod-find says: " + last_line};
}

Debuginfod::Answer Debuginfod::fetch(const std::string& build_id) {
  if (has_given_up_) return {};
  forget_miss(build_id);
  const auto start = std::chrono::steady_clock::now();
  Answer answer = library_ != nullptr ? ask_library(build_id) : ask_command(build_id);
  // Each further module would wait as long.
  has_given_up_ = answer.path.empty() && timeout_.count() > 0 && std::chrono::steady_clock::now() - start >= timeout_;
  if (has_given_up_) {
    answer.failure = fmt::format("debuginfod did not answer within {} s (DEBUGINFOD_TIMEOUT), and is not asked again",
                                 timeout_.count());
  }
  return answer;
}

}  // namespace tracelens::symbolize
