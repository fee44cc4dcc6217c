#pragma once

#include <map>
#include <optional>

#include "collector/symbols/native/module_symbols.h"

namespace tracelens::symbolize {

// The files in the folders that the user has named, at any depth. They are read only as far as is needed.
class DebugFolders {
 public:
  // Each may also be a single file. Throws UserError if one cannot be read.
  explicit DebugFolders(std::vector<std::string> folders);

  // The whole files that have this build id, in hexadecimal, those with the most names first.
  std::vector<std::string> with_build_id(const std::string& build_id);
  std::vector<std::string> with_name(const std::string& file_name);
  // A clause on a file that looks as if it were meant for the module, but is not of use. Or "".
  std::string refusal(const profile::Module& module);

 private:
  struct Found {
    std::string path;
    symbols::FileContents contents;
  };

  std::vector<std::string> usual_paths(const std::string& build_id) const;
  const std::multimap<std::string, std::string>& by_name();
  const std::multimap<std::string, Found>& by_build_id();

  std::vector<std::string> folders_;
  std::optional<std::multimap<std::string, std::string>> by_name_;
  std::optional<std::multimap<std::string, Found>> by_build_id_;
};

}  // namespace tracelens::symbolize
