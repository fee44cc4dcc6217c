// Has the .NET runtime write a perf map, in a folder that the collector removes as soon as it has opened the file.
// A child inherits the settings. If it is traced it replaces them; if not, it finds no folder and writes nothing.
#include "interpose/runtimes/dotnet/managed.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "interpose/link/environment.h"
#include "interpose/link/state.h"
#include "interpose/protocol/jit_folder.h"
#include "interpose/runtimes/dotnet/single_file.h"

namespace tracelens::dotnet {
namespace {

// 3 is the map alone: the jitdump costs several times as much. The zero tells our setting from a user's.
constexpr char kOwnSetting[] = "DOTNET_PerfMapEnabled=03";
// By default .NET 10 lists each block of stubs while it holds the lock of their heap, which can deadlock with a
// collection (dotnet/runtime#128401). With 2 it lists each stub outside that lock, and with 4 a fixed release lists
// none.
constexpr char kOwnStubSetting[] = "DOTNET_PerfMapStubGranularity=06";
constexpr char kFolderVariable[] = "DOTNET_PerfMapJitDumpPath";

constinit std::atomic<bool> has_seen_dotnet = false;

bool is_value_of(const char* entry, const char* value) {
  return value != nullptr && strcmp(value, strchr(entry, '=') + 1) == 0;
}

bool user_asked_for_map() {
  const char* setting = getenv("DOTNET_PerfMapEnabled");
  if (is_value_of(kOwnSetting, setting)) return false;
  if (setting == nullptr) setting = getenv("COMPlus_PerfMapEnabled");
  return setting != nullptr && strtoul(setting, nullptr, 16) != 0;
}

void ask_for_map() {
  static char entry[128];
  if (user_asked_for_map()) {
    if (is_value_of(kOwnStubSetting, getenv("DOTNET_PerfMapStubGranularity")))
      set_variable("DOTNET_PerfMapStubGranularity=0");
    const char* folder = getenv(kFolderVariable);
    if (folder == nullptr || !protocol::is_jit_folder(folder)) return;
    snprintf(entry, sizeof entry, "%s=%s", kFolderVariable, protocol::kDefaultJitFolder);
    return set_variable(entry);
  }
  for (const char* prefix : protocol::kJitFolderPrefixes) {
    snprintf(entry, sizeof entry, "%s=%s%s-%d", kFolderVariable, prefix, session_name(), inherited.pid);
    if (!platform::make_private_folder(entry + sizeof kFolderVariable)) continue;
    set_variable(entry);
    set_variable(kOwnStubSetting);
    return set_variable(kOwnSetting);
  }
}

}  // namespace

bool hosts_dotnet() { return has_seen_dotnet.load(std::memory_order_relaxed); }

void module_seen(const char* path) {
  std::string_view name = path;
  name.remove_prefix(name.rfind('/') + 1);
  const bool is_runtime = path[0] == '\0' ? is_single_file_host() : name.starts_with("libcoreclr.");
  if (!is_runtime || has_seen_dotnet.exchange(true)) return;
  const platform::ErrnoKeeper keeper;
  // After `attach`, the collector asks the running runtime.
  if (!inherited.is_loaded_late) ask_for_map();
}

}  // namespace tracelens::dotnet
