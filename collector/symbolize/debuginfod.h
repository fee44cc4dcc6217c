// Debug files from debuginfod. Build ids are in hexadecimal.
#pragma once

#include <chrono>
#include <string>

namespace tracelens::symbolize {

// Where debuginfod's clients keep this file once they have fetched it. It need not exist.
std::string cached_debug_file(const std::string& build_id);

// Asks the servers in DEBUGINFOD_URLS. libdebuginfod brings in libcurl and dozens of other libraries, and this command
// is also the collector of every traced program, so it is loaded only here. A static command cannot load it, and runs
// debuginfod-find.
class Debuginfod {
 public:
  // Throws UserError if no server is named.
  Debuginfod();

  struct Answer {
    std::string path;  // In the cache,
    std::string
        failure;  // or else a clause on why there is none. Both are empty once the servers have failed to answer.
  };
  // Throws UserError if there is no client.
  Answer fetch(const std::string& build_id);

 private:
  Answer ask_library(const std::string& build_id);
  static Answer ask_command(const std::string& build_id);

  void* library_ = nullptr;
  std::chrono::seconds timeout_{};
  bool has_given_up_ = false;
};

}  // namespace tracelens::symbolize
