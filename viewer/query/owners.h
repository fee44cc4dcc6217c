// Whose native memory it is, in a .NET process.
#pragma once

#include <array>
#include <vector>

#include "viewer/query/stacks.h"

namespace tracelens::viewer {

// Unknown: the framework allocated it, for a caller that has no name and may be the application.
enum class Owner : uint8_t { application, native_library, runtime, unknown };
inline constexpr std::array kOwnerKeys{"application", "native_libraries", "runtime", "unknown"};

class Owners {
 public:
  explicit Owners(const Profile& profile);

  bool is_dotnet(const Process& process) const;
  // Only for the stacks of a .NET process.
  Owner operator[](StackId stack) const { return states_[index(stack)].owner; }

 private:
  struct State {
    Owner owner = Owner::runtime;
    bool in_machine = false;         // The last code with a say was the virtual machine's.
    bool under_application = false;  // Some managed caller is not the framework's.
    bool under_machine = false;
    bool under_nameless = false;
  };

  std::vector<State> states_;  // By node. Empty if the profile has no .NET.
};

}  // namespace tracelens::viewer
