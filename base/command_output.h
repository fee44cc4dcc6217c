#pragma once

#include <sys/wait.h>

#include <cstdio>
#include <string>

namespace tracelens {

struct CommandOutput {
  static constexpr int kNoSuchCommand = 127;

  int status = kNoSuchCommand;  // Its exit status, or -1 if it was killed.
  std::string text;
};

// Runs a line of the shell. Pass any text from outside through shell_word().
inline CommandOutput output_of(const std::string& command) {
  CommandOutput output;
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(cert-env33-c)
  if (pipe == nullptr) return output;
  char buffer[4096];
  while (const size_t count = std::fread(buffer, 1, sizeof buffer, pipe)) output.text.append(buffer, count);
  const int status = pclose(pipe);
  output.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  return output;
}

}  // namespace tracelens
