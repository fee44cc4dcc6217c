// Generated code is not named on macOS: with these answers, no runtime's lists are found or trusted.
#include "collector/symbols/jit/process_info.h"

namespace tracelens::jit {

ProcessInfo::ProcessInfo(int64_t pid, int /*memory*/) : pid_(pid) {
  static_cast<void>(pid_);
  static_cast<void>(handle_);
}
ProcessInfo::~ProcessInfo() = default;

std::optional<std::string> ProcessInfo::variable(std::string_view /*name*/) const { return std::nullopt; }
std::string ProcessInfo::read(uint64_t /*address*/, size_t /*bytes*/) const { return ""; }
std::string ProcessInfo::absolute(const std::string& path) const { return path; }
std::vector<FileMapping> ProcessInfo::file_mappings() const { return {}; }
std::string ProcessInfo::executable() const { return {}; }
std::string ProcessInfo::code_fingerprint() const { return ""; }
std::string ProcessInfo::start_stamp() const { return ""; }
bool ProcessInfo::is_peer_of(int /*socket*/) const { return false; }

}  // namespace tracelens::jit
