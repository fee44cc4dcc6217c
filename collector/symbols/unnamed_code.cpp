#include "collector/symbols/unnamed_code.h"

#include <algorithm>
#include <array>

#include "collector/profile/function_names.h"
#include "collector/symbols/native/origin.h"

namespace tracelens::symbols {
namespace {

// What a frame, a stack or a process has.
enum Trait : uint8_t { kJava = 1, kNode = 2, kNamelessCode = 4, kNamedCode = 8, kCut = 16 };

struct NamingAdvice {
  Trait runtime;
  std::array<std::string_view, 2> flags;  // Each is of little use without the other.
  const char* text;
};

constexpr NamingAdvice kNamingAdvice[] = {
    {kJava,
     {"+PreserveFramePointer", "+DumpPerfMapAtExit"},
     "Java's methods have no names, or no callers. Run java with -XX:+PreserveFramePointer "
     "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, and before a snapshot run `jcmd PID Compiler.perfmap`"},
    {kNode,
     {"--perf-basic-prof", "--interpreted-frames-native-stack"},
     "JavaScript's functions have no names. Run node with --perf-basic-prof --interpreted-frames-native-stack"},
};

uint8_t traits_of(const profile::Profile& profile, const profile::Frame& frame) {
  const std::string_view module = base_name(profile[frame.module]);
  const std::string_view function = profile[frame.function];
  if (module == "[jit]") return kNamedCode;
  if (function == profile::kCutFrame) return kCut;
  if (module.empty()) return profile::is_unnamed(function) ? kNamelessCode : 0;
  if (module.starts_with("libjvm.")) return kJava;
  if (module != "node" && module != "nodejs" && !module.starts_with("libnode.")) return 0;
  // Every function that is interpreted looks like this one, which has no name in Debian's stripped library.
  const bool is_stripped = module.starts_with("libnode.") && profile::is_unnamed(function);
  if (is_stripped || function == "Builtins_InterpreterEntryTrampoline") return kNode | kNamelessCode;
  // Other programs are called node too.
  return function.starts_with("v8::") || function.starts_with("node::") ? kNode : 0;
}

bool needs(const NamingAdvice& advice, const profile::Process& process, uint8_t traits) {
  if ((traits & advice.runtime) == 0 || (traits & kNamelessCode) == 0) return false;
  // Flags can come from the environment too, so their effect counts for more than the command does.
  const auto is_given = [&](std::string_view flag) {
    return std::ranges::any_of(process.command, [&](const std::string& word) { return word.find(flag) != word.npos; });
  };
  return (traits & kNamedCode) == 0 || is_given(advice.flags[0]) != is_given(advice.flags[1]);
}

}  // namespace

void advise_on_unnamed_code(profile::Profile& profile) {
  std::vector<uint8_t> of_frame(profile.frames.size());
  uint8_t of_all = 0;
  for (size_t id = 1; id < of_frame.size(); ++id) {
    of_frame[id] = traits_of(profile, profile.frames[id]);
    of_all |= of_frame[id];
  }
  if ((of_all & (kJava | kNode)) == 0) return;
  std::vector<uint8_t> of_stack(profile.nodes.size());
  for (size_t id = 1; id < of_stack.size(); ++id) {
    of_stack[id] = of_stack[index(profile.nodes[id].parent)] | of_frame[index(profile.nodes[id].frame)];
  }
  for (const NamingAdvice& advice : kNamingAdvice) {
    const bool is_needed = std::ranges::any_of(profile.processes, [&](const profile::Process& process) {
      uint8_t traits = 0;
      for (const profile::StackId stack : process.heap_sites.stack) {
        const uint8_t own = of_stack[index(stack)];
        // Without frame pointers, a stack ends at the first compiled method.
        traits |= own | ((own & kCut) != 0 && (own & kNamedCode) != 0 ? kNamelessCode : 0);
      }
      return needs(advice, process, traits);
    });
    if (is_needed) profile.notices.push_back({profile::notice::kUnnamedCode, advice.text});
  }
}

}  // namespace tracelens::symbols
