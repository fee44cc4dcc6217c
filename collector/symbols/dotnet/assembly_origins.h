#pragma once

#include <map>
#include <set>
#include <string>

#include "collector/profile/profile.h"
#include "collector/symbols/dotnet/loaded_files.h"

namespace tracelens::jit::dotnet {

// Whether an assembly is named as those of the framework are. Some packages are too.
bool has_framework_name(std::string_view assembly);

// Tells the framework (runtime) and NuGet packages (library) from the application's own assemblies.
class AssemblyOrigins {
 public:
  explicit AssemblyOrigins(LoadedFiles& files) : files_(files) {}

  profile::Origin of(const std::string& assembly);

 private:
  profile::Origin work_out(const std::string& assembly);
  void read_dependency_lists(const std::string& folder);
  void read_bundled_lists(const Bundle& bundle);

  LoadedFiles& files_;
  std::set<std::string> folders_read_;
  std::map<std::string, profile::Origin> listed_;
  std::map<std::string, profile::Origin> known_;
};

}  // namespace tracelens::jit::dotnet
