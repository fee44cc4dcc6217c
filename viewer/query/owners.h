// Whose native memory it is, in a .NET or Python process.
#pragma once

#include <array>
#include <vector>

#include "viewer/query/stacks.h"

namespace tracelens::viewer {

// The innermost code that decides to allocate is the owner. The framework's managed code works for the application
// wherever that is among its callers. Unknown: a caller that may be the application has no name, or is not on the
// stack.
enum class Owner : uint8_t { application, native_library, runtime, unknown };
inline constexpr std::array kOwnerKeys{"application", "native_libraries", "runtime", "unknown"};

class Owners {
 public:
  explicit Owners(const Profile& profile);

  bool is_dotnet(const Process& process) const;
  bool has_runtime(const Process& process) const;  // .NET or Python.
  std::string runtime_name() const { return has_dotnet_ ? "the .NET runtime" : "Python"; }
  // Only for the stacks of a process that has a runtime.
  Owner operator[](StackId stack) const { return states_[index(stack)].owner; }
  // Whether the stack passes through .NET's virtual machine or Python.
  bool has_runtime(StackId stack) const {
    return !states_.empty() && (states_[index(stack)].under_machine || states_[index(stack)].under_python);
  }
  // A line also leads what the runtime allocates to run it, so the sites of one line are split by this.
  Owner group_owner(StackId stack) const { return has_runtime(stack) ? (*this)[stack] : Owner::application; }

 private:
  struct State {
    Owner owner = Owner::runtime;
    bool in_machine = false;  // A library that is called now, such as an allocator, works for the virtual machine.
    bool under_application = false;  // Some managed caller is not the framework's.
    bool under_machine = false;
    bool under_nameless = false;
    bool under_python = false;
    bool in_python_itself = false;
  };

  bool has_dotnet_ = false;
  std::vector<State> states_;  // By node. Empty if the profile has no runtime.
};

}  // namespace tracelens::viewer
