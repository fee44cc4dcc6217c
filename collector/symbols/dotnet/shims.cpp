#include "collector/symbols/dotnet/shims.h"

#include <algorithm>
#include <functional>

#include "collector/symbols/native/origin.h"

namespace tracelens::jit::dotnet {
namespace {

// A hook may report open64 as open.
bool same_function(std::string_view one, std::string_view other) {
  auto plain = [](std::string_view name) { return name.substr(0, name.size() - (name.ends_with("64") ? 2 : 0)); };
  return plain(one) == plain(other);
}

}  // namespace

bool Shims::jumps_to(const FileMapping& library, const std::string& shim, std::string_view function) {
  auto [entry, fresh] = jumps_.try_emplace(library.path);
  if (fresh) entry->second = symbols::read_tail_jumps(LoadedFiles::open(library));
  auto [first, last] = entry->second.equal_range(shim);
  return std::any_of(first, last, [&](const auto& jump) { return same_function(jump.second, function); });
}

void Shims::add_routes(std::vector<Route>& routes, std::string_view assembly, std::string_view function) {
  std::optional<FileMapping> mapping = files_.find_assembly(assembly);
  const Assembly* content = mapping ? files_.assembly(*mapping) : nullptr;
  if (content == nullptr) return;
  auto [imports, fresh] = imports_.try_emplace(mapping->path);
  if (fresh) imports->second = content->imports();

  const bool is_framework = origins_.of(std::string(assembly)) == profile::Origin::runtime;
  std::map<std::string_view, std::optional<FileMapping>> libraries;
  for (const NativeImport& import : imports->second) {
    auto [library, unseen] = libraries.try_emplace(import.library);
    if (unseen) library->second = files_.find_library(import.library);
    const bool is_direct = same_function(import.function, function);
    if (!is_direct && library->second && jumps_to(*library->second, import.function, function)) {
      routes.push_back({import.method, import.function, library->second->path});
    } else if (is_direct || !is_framework) {
      // An application's import may get there by several jumps, through a pointer, or in a library that a resolver
      // chose.
      routes.push_back({.method = import.method});
    }
  }
}

std::optional<symbols::Symbol> Shims::between(const symbols::Symbol& caller, std::string_view function) {
  files_.refresh_if_code_changed();
  std::vector<Route> routes;
  add_routes(routes, caller.module, function);

  // The caller is the import itself, or the stub made for one, or else a method into which one was inlined.
  auto is_caller = [&](const Route& route) { return route.method == caller.function; };
  if (std::ranges::any_of(routes, is_caller)) {
    std::erase_if(routes, std::not_fn(is_caller));
  } else if (!caller.function.starts_with("IL_STUB_")) {
    add_routes(routes, kCoreLibrary, function);
    if (caller.origin != profile::Origin::runtime) {
      for (const FileMapping& mapping : files_.assemblies()) {
        std::string other(assembly_stem(mapping.path));
        if (origins_.of(other) != profile::Origin::runtime) add_routes(routes, other, function);
      }
    }
  }

  auto differs = [&](const Route& route) { return route.shim != routes[0].shim || route.library != routes[0].library; };
  if (routes.empty() || routes[0].shim.empty() || std::ranges::any_of(routes, differs)) return std::nullopt;
  return symbols::Symbol{.function = routes[0].shim,
                         .module = routes[0].library,
                         .origin = symbols::module_origin(routes[0].library, false)};
}

}  // namespace tracelens::jit::dotnet
