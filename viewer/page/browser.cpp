#include "viewer/page/browser.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/environment.h"
#include "base/error.h"

namespace tracelens::page {
namespace {

std::string make_private_folder() {
  const std::filesystem::path parent = variable("TMPDIR", "/tmp");
  std::string folder = std::filesystem::absolute(parent / "tracelens-XXXXXX");
  if (mkdtemp(folder.data()) == nullptr) {
    throw UserError(fmt::format("cannot write the page in {}: {}. Pass -o.", parent.string(), std::strerror(errno)));
  }
  return folder;
}

// The opener may be the browser itself and last for hours, so it keeps neither our terminal nor our pipes.
// If it cannot start, the user still has the path.
void start_detached(const char* program, const std::string& argument) {
  if (fork() != 0) return;
  setsid();
  const int null = open("/dev/null", O_RDWR);
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, descriptor);
  execlp(program, program, argument.c_str(), nullptr);
  _exit(1);
}

}  // namespace

void show_page(const std::function<void(const std::string& path)>& write) {
  const std::string path = make_private_folder() + "/tracelens.html";
  write(path);
  fmt::print("{}\n", path);
  if (const char* opener = desktop_opener()) start_detached(opener, path);
}

}  // namespace tracelens::page
