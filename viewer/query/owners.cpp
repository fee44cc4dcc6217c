#include "viewer/query/owners.h"

#include <algorithm>

#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

using profile::Origin;

// Neutral code, such as libc, allocates for whoever called it.
enum class Code : uint8_t { neutral, machine, framework, own_method, nameless, library, executable };

Code classify(const Profile& profile, const Frame& frame) {
  if (frame.managed) return frame.origin == Origin::runtime ? Code::framework : Code::own_method;
  const std::string_view module = base_name(profile[frame.module]);
  if (module.empty() && is_unnamed(profile[frame.function])) return Code::nameless;
  if (module.starts_with("libcoreclr") || module.starts_with("libclr") || module.starts_with("libhostfxr") ||
      module.starts_with("libhostpolicy")) {
    return Code::machine;
  }
  // libSystem.Native is how managed code calls libc: Marshal.AllocHGlobal is the application's own doing.
  if (frame.origin == Origin::runtime || module.empty() || module.starts_with("libSystem.Native.")) {
    return Code::neutral;
  }
  return frame.origin == Origin::library ? Code::library : Code::executable;
}

}  // namespace

Owners::Owners(const Profile& profile) {
  std::vector<Code> codes(profile.frames.size());
  for (size_t i = 1; i < codes.size(); ++i) {
    const Code own = classify(profile, profile.frames[i]);
    const Code outer = codes[index(profile.frames[i].inlined_into)];
    codes[i] = own == Code::neutral || outer == Code::own_method ? outer : own;
  }
  if (std::ranges::find(codes, Code::machine) == codes.end()) return;

  states_.resize(profile.nodes.size());
  for (size_t i = 1; i < states_.size(); ++i) {
    State state = states_[index(profile.nodes[i].parent)];
    const Code code = codes[index(profile.nodes[i].frame)];
    if (code == Code::machine) {
      state.owner = Owner::runtime;
      state.in_machine = state.under_machine = true;
    } else if (code == Code::framework || code == Code::own_method || code == Code::nameless) {
      state.under_application |= code == Code::own_method;
      state.under_nameless |= code == Code::nameless;
      state.owner = state.under_application ? Owner::application
                    : state.under_nameless  ? Owner::unknown
                                            : Owner::runtime;
      state.in_machine = false;
    } else if (code != Code::neutral && !state.in_machine) {
      state.owner = code == Code::library ? Owner::native_library : Owner::application;
    }
    states_[i] = state;
  }
}

bool Owners::is_dotnet(const Process& process) const {
  return !states_.empty() && std::ranges::any_of(process.heap_sites.stack, [&](profile::StackId stack) {
    return states_[index(stack)].under_machine;
  });
}

}  // namespace tracelens::viewer
