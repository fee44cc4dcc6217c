#include "collector/symbols/dotnet/assembly_origins.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

namespace tracelens::jit::dotnet {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using nlohmann::json;
using profile::Origin;

constexpr uint64_t kLargestList = uint64_t{16} << 20;

// Each stands for the assembly of that name and those below it.
constexpr std::array kFramework = {"System"sv,
                                   "Microsoft.AspNetCore"sv,
                                   "Microsoft.Extensions"sv,
                                   "Microsoft.CSharp"sv,
                                   "Microsoft.VisualBasic"sv,
                                   "Microsoft.JSInterop"sv,
                                   "Microsoft.Net"sv,
                                   "Microsoft.Win32"sv,
                                   "mscorlib"sv,
                                   "netstandard"sv,
                                   "Anonymously Hosted DynamicMethods Assembly"sv};

// As in /usr/lib/dotnet/shared/Microsoft.NETCore.App/10.0.0/System.Linq.dll.
bool is_in_shared_framework(const fs::path& file) {
  const std::string product = file.parent_path().parent_path().filename();
  return product.starts_with("Microsoft.") && product.ends_with(".App");
}

const json& member(const json& object, std::string_view key) {
  static const json kAbsent;
  auto found = object.find(key);
  return found != object.end() ? *found : kAbsent;
}

// The build writes APP.deps.json, which says of each assembly whether a project or a package supplied it, or the
// runtime pack of a self-contained application.
void add_list(const json& list, std::map<std::string, Origin>& origins) {
  for (const json& target : member(list, "targets")) {
    for (const auto& library : target.items()) {
      const json& type = member(member(member(list, "libraries"), library.key()), "type");
      const Origin origin = type == "runtimepack" ? Origin::runtime
                            : type == "package"   ? Origin::library
                                                  : Origin::application;
      for (const char* group : {"runtime", "runtimeTargets"}) {
        for (const auto& file : member(library.value(), group).items()) {
          origins.try_emplace(std::string(assembly_stem(file.key())), origin);
        }
      }
    }
  }
}

}  // namespace

bool has_framework_name(std::string_view assembly) {
  return std::ranges::any_of(kFramework, [&](std::string_view root) {
    return assembly.starts_with(root) && (assembly.size() == root.size() || assembly[root.size()] == '.');
  });
}

Origin AssemblyOrigins::of(const std::string& assembly) {
  auto [entry, fresh] = known_.try_emplace(assembly);
  if (fresh) entry->second = work_out(assembly);
  return entry->second;
}

Origin AssemblyOrigins::work_out(const std::string& assembly) {
  if (!files_.find_assembly(assembly)) files_.refresh();
  const std::optional<FileMapping> file = files_.find_assembly(assembly);
  if (file && is_in_shared_framework(file->path)) return Origin::runtime;
  // A package's assembly can lie far from the list that names it: in runtimes/, or in NuGet's cache.
  for (const FileMapping& mapping : files_.assemblies()) {
    if (!is_in_shared_framework(mapping.path)) read_dependency_lists(fs::path(mapping.path).parent_path());
  }
  if (files_.bundle() && folders_read_.insert("").second) read_bundled_lists(*files_.bundle());
  auto listed = listed_.find(assembly);
  if (listed != listed_.end()) return listed->second;
  return has_framework_name(assembly) ? Origin::runtime : Origin::application;
}

void AssemblyOrigins::read_bundled_lists(const Bundle& bundle) {
  for (const Bundle::File& file : bundle.files()) {
    if (file.name.ends_with(".deps.json") && file.bytes <= kLargestList)
      add_list(json::parse(bundle.content(file)(0, file.bytes), nullptr, false, true), listed_);
  }
}

void AssemblyOrigins::read_dependency_lists(const std::string& folder) {
  if (!folders_read_.insert(folder).second) return;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (!entry->path().native().ends_with(".deps.json")) continue;
    std::optional<symbols::InputFile> file = symbols::InputFile::open(entry->path());
    if (!file || file->size() > kLargestList) continue;
    add_list(json::parse(file->read(0, file->size()), nullptr, false, true), listed_);
  }
}

}  // namespace tracelens::jit::dotnet
