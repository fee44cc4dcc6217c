#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace tracelens::symbols {

class ProcessRoot;

// Where to look for a module's debug information, besides this machine's usual places. Each may be empty.
struct DebugSearch {
  std::shared_ptr<ProcessRoot> root;  // That of the process which loaded the module. It is tried before our own.
  std::string chosen;                 // A file that has the module's build id. It is tried before all others.
  // These give paths, for the files that a debug file refers to. The build id is raw bytes.
  std::function<std::vector<std::string>(const std::string& build_id)> with_build_id;
  std::function<std::vector<std::string>(const std::string& file_name)> with_name;
};

}  // namespace tracelens::symbols
