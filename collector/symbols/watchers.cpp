#include "collector/symbols/watchers.h"

#include <atomic>
#include <utility>

#include "collector/profile/dotnet_modules.h"
#include "collector/symbols/dotnet/runtime.h"
#include "collector/symbols/dotnet/single_file.h"
#include "collector/symbols/jit/generated_code.h"
#include "collector/symbols/jit/java_names.h"
#include "collector/symbols/jit/script_names.h"
#include "interpose/protocol/jit_folder.h"

namespace tracelens::symbols {
namespace {

using namespace jit;

// Any runtime but .NET: the user has to ask it for a perf map, which is then the user's to keep.
class OtherRuntime {
 public:
  OtherRuntime(const Target& target, std::time_t seen)
      : code_(ProcessInfo(target.pid), target.own_pid, seen, {{.path = protocol::kDefaultJitFolder}}) {}

  std::optional<Symbol> resolve(uint64_t address, bool is_java) {
    std::optional<std::string> entry = code_.find(address);
    return entry ? std::optional(is_java ? java_symbol(*entry) : script_symbol(*entry)) : std::nullopt;
  }

 private:
  GeneratedCode code_;
};

class Watcher final : public RuntimeWatcher {
 public:
  explicit Watcher(Target target) : target_(std::move(target)) {}

  void module_seen(const std::string& path) override {
    if (path.find("/libjvm.") != std::string::npos) is_java_ = true;
    const bool is_executable = !std::exchange(has_seen_module_, true);
    if (owned_dotnet_ || !(is_executable || profile::is_coreclr(path))) return;
    const std::string file = target_.was_running ? ProcessInfo(target_.pid).absolute(path) : path;
    if (!profile::is_coreclr(path) && !jit::dotnet::is_single_file_host(file)) return;
    owned_dotnet_ = std::make_unique<jit::dotnet::Runtime>(target_, seen_, file);
    dotnet_ = owned_dotnet_.get();
  }

  void assembly_mapped(const FileMapping& mapping) override {
    if (owned_dotnet_) owned_dotnet_->assembly_mapped(mapping);
  }

  void code_seen(uint64_t address) override {
    if (owned_dotnet_) owned_dotnet_->code_seen(address);
  }

  RuntimeUpdate poll() override { return owned_dotnet_ ? owned_dotnet_->poll() : RuntimeUpdate{}; }

  std::optional<Symbol> resolve(uint64_t address) override {
    if (jit::dotnet::Runtime* dotnet = dotnet_) return dotnet->resolve(address);
    if (!other_) other_ = std::make_unique<OtherRuntime>(target_, seen_);
    return other_->resolve(address, is_java_);
  }

  std::optional<Symbol> tail_caller(const Symbol& caller, std::string_view function) override {
    jit::dotnet::Runtime* dotnet = dotnet_;
    return dotnet != nullptr && caller.managed ? dotnet->tail_caller(caller, function) : std::nullopt;
  }

  jit::dotnet::Runtime* dotnet() override { return dotnet_; }

 private:
  const Target target_;
  const std::time_t seen_ = std::time(nullptr);
  bool has_seen_module_ = false;
  std::atomic<bool> is_java_ = false;
  std::unique_ptr<jit::dotnet::Runtime> owned_dotnet_;
  std::atomic<jit::dotnet::Runtime*> dotnet_ = nullptr;  // The same, for the thread that names addresses.
  std::unique_ptr<OtherRuntime> other_;
};

}  // namespace

std::unique_ptr<RuntimeWatcher> watch_runtime(Target target) { return std::make_unique<Watcher>(std::move(target)); }

}  // namespace tracelens::symbols
