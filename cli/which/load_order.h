#pragma once

#include <string>
#include <vector>

namespace tracelens::which {

struct Library {
  std::string path;
  bool preloaded = false;
};

// The libraries that `loader` would map for `program` in this environment, in the order in which it searches them.
// The loader itself is asked, as ldd does, so none of their code runs. Throws UserError.
std::vector<Library> load_order(const std::string& loader, const std::string& program);

}  // namespace tracelens::which
