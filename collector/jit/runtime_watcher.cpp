#include "collector/jit/runtime_watcher.h"

#include "collector/jit/perf_map.h"

namespace tracelens::jit {
namespace {

class Watcher final : public RuntimeWatcher {
 public:
  explicit Watcher(Target target) : target_(std::move(target)) {}

  void module_seen(const std::string&) override {}
  RuntimeNews poll() override { return {}; }

  std::optional<symbols::Symbol> resolve(uint64_t address) override {
    if (!file_) file_ = symbols::InputFile::open("/tmp/perf-" + std::to_string(target_.own_pid) + ".map");
    if (file_) map_.catch_up(*file_);
    const std::string* name = map_.find(address);
    if (name == nullptr) return std::nullopt;
    return symbols::Symbol{.function = *name, .module = "[jit]", .managed = true};
  }

  std::optional<symbols::Symbol> tail_caller(const symbols::Symbol&, std::string_view) override { return std::nullopt; }

 private:
  Target target_;
  std::optional<symbols::InputFile> file_;
  PerfMap map_;
};

}  // namespace

std::unique_ptr<RuntimeWatcher> RuntimeWatcher::create(Target target) {
  return std::make_unique<Watcher>(std::move(target));
}

}  // namespace tracelens::jit
