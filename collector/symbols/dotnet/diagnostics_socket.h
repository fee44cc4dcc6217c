// The socket on which a .NET runtime takes commands from tools such as dotnet-trace.
#pragma once

#include <functional>

#include "collector/symbols/jit/process_info.h"

namespace tracelens::jit::dotnet {

class DiagnosticsSocket {
 public:
  static constexpr std::string_view kRuntimeProvider = "Microsoft-Windows-DotNETRuntime";
  // Of the consent to a subscription, which the events follow. A refusal is shorter, and the runtime then hangs up.
  static constexpr size_t kReplySize = 28;

  DiagnosticsSocket(const ProcessInfo& process, int64_t own_pid);

  const std::string& folder() const { return folder_; }
  // Why the runtime will not listen, and the cure, if that is plain from the process's settings.
  const std::optional<std::string>& obstacle() const { return obstacle_; }

  // Both return the connection, which never blocks. There is none if the runtime does not listen.
  Descriptor send(uint8_t command_set, uint8_t command, std::string_view body) const;
  Descriptor subscribe(uint64_t keywords, uint32_t level, uint32_t buffer_megabytes) const;

  // Has the runtime collect all generations, and waits for that. It calls `meanwhile` every few milliseconds.
  // Returns whether the runtime has answered.
  bool collect_garbage(const std::function<void()>& meanwhile) const;

 private:
  const ProcessInfo& process_;
  const std::string folder_;
  const std::string path_;
  const std::optional<std::string> obstacle_;
};

}  // namespace tracelens::jit::dotnet
