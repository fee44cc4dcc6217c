#include "viewer/query/owners.h"

#include <algorithm>

#include "collector/profile/dotnet_modules.h"
#include "collector/profile/python_frames.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

using profile::Origin;

// What a frame says about the owner of the memory that is allocated below it.
enum class Role : uint8_t {
  neutral,        // Such as libc. It allocates for whoever called it.
  machine,        // The virtual machine's native code.
  dispatcher,     // The loader and exit, which run other modules' constructors and destructors.
  framework,      // Its managed code.
  manual_memory,  // The framework's functions for memory that their caller must free.
  own_method,     // Any other managed code.
  nameless,       // Code that may be the application's: it has no name, or is missing from the stack.
  python,         // Its standard library, which allocates for whoever called it.
  python_itself,  // The interpreter with no Python code running, or while it imports a module.
  python_package,
  python_program,
  library,
  executable
};

bool is_manual_memory(std::string_view function) {
  constexpr std::array<std::string_view, 5> kShims = {"SystemNative_Malloc", "SystemNative_Calloc",
                                                      "SystemNative_Realloc", "SystemNative_AlignedAlloc",
                                                      "SystemNative_AlignedRealloc"};
  return function.starts_with("System.Runtime.InteropServices.NativeMemory.") ||
         std::ranges::find(kShims, function) != kShims.end();
}

Role role_in_python(const Profile& profile, const Frame& frame) {
  if (!frame.managed || profile::is_python_importer(profile[frame.file])) return Role::python_itself;
  if (frame.origin == Origin::runtime) return Role::python;
  return frame.origin == Origin::library ? Role::python_package : Role::python_program;
}

Role role_of(const Profile& profile, const Frame& frame) {
  const std::string_view function = profile[frame.function];
  if (profile[frame.module] == profile::kPythonModule) return role_in_python(profile, frame);
  if (is_manual_memory(function)) return Role::manual_memory;
  if (frame.managed) return frame.origin == Origin::runtime ? Role::framework : Role::own_method;
  const std::string_view module = base_name(profile[frame.module]);
  if (module.empty()) {
    const bool is_missing = function == profile::kCutFrame || function == profile::kFoldedFrame;
    return is_missing || is_unnamed(function) ? Role::nameless : Role::neutral;
  }
  if (profile::is_dotnet_runtime(module)) return Role::machine;
  if (module.starts_with("ld-linux") || function == "dlopen" || function == "exit") return Role::dispatcher;
  // libSystem.Native is how managed code calls libc.
  if (frame.origin == Origin::runtime || module.starts_with("libSystem.Native.")) return Role::neutral;
  return frame.origin == Origin::library ? Role::library : Role::executable;
}

}  // namespace

Owners::Owners(const Profile& profile) {
  std::vector<Role> roles(profile.frames.size());
  for (size_t i = 1; i < roles.size(); ++i) {
    const Role own = role_of(profile, profile.frames[i]);
    const Role outer = roles[index(profile.frames[i].inlined_into)];
    roles[i] = own == Role::neutral || outer == Role::own_method ? outer : own;
  }
  has_dotnet_ = std::ranges::count(roles, Role::machine) != 0;
  const bool has_python =
      std::ranges::any_of(roles, [](Role role) { return role >= Role::python && role <= Role::python_program; });
  if (!has_dotnet_ && !has_python) return;

  states_.resize(profile.nodes.size());
  for (size_t i = 1; i < states_.size(); ++i) {
    State state = states_[index(profile.nodes[i].parent)];
    switch (const Role role = roles[index(profile.nodes[i].frame)]) {
      case Role::neutral:
        break;
      case Role::machine:
        state.owner = Owner::runtime;
        state.in_machine = true;
        state.under_machine = true;
        break;
      case Role::dispatcher:
        state.in_machine = false;
        break;
      // Manual memory is the application's even with no method of its own on the stack: a script, reflection or a
      // delegate on the thread pool can have made the call.
      case Role::manual_memory:
      case Role::own_method:
      case Role::framework:
      case Role::nameless:
        state.under_application |= role == Role::own_method || role == Role::manual_memory;
        state.under_nameless |= role == Role::nameless;
        state.owner = state.under_application ? Owner::application
                      : state.under_nameless  ? Owner::unknown
                                              : Owner::runtime;
        state.in_machine = false;
        break;
      case Role::python:
        state.under_python = true;
        break;
      // What a module loses as it is set up, it loses once, and its user can do nothing about that.
      case Role::python_itself:
      case Role::python_program:
        state.in_python_itself = role == Role::python_itself;
        state.owner = state.in_python_itself ? Owner::runtime : Owner::application;
        state.under_python = true;
        break;
      case Role::python_package:
        if (!state.in_python_itself) state.owner = Owner::application;
        state.under_python = true;
        break;
      case Role::library:
      case Role::executable:
        if (state.under_python && !state.under_machine) {
          if (!state.in_python_itself) state.owner = Owner::application;
          break;
        }
        if (!state.in_machine) state.owner = role == Role::library ? Owner::native_library : Owner::application;
        break;
    }
    states_[i] = state;
  }
  states_[0].owner = Owner::unknown;  // The empty stack.
}

bool Owners::has_runtime(const Process& process) const {
  return !states_.empty() &&
         std::ranges::any_of(process.heap_sites.stack, [&](profile::StackId stack) { return has_runtime(stack); });
}

bool Owners::is_dotnet(const Process& process) const {
  return has_dotnet_ && std::ranges::any_of(process.heap_sites.stack, [&](profile::StackId stack) {
           return states_[index(stack)].under_machine;
         });
}

}  // namespace tracelens::viewer
