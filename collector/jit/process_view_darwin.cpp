// Generated code is not named on macOS: with these answers, no runtime's lists are found or trusted.
#include "collector/jit/process_view.h"

namespace tracelens::jit {

ProcessView::ProcessView(int64_t pid) : pid_(pid) { static_cast<void>(pid_), static_cast<void>(handle_); }
ProcessView::~ProcessView() = default;

std::optional<std::string> ProcessView::variable(std::string_view /*name*/) const { return std::nullopt; }
std::string ProcessView::absolute(const std::string& path) const { return path; }
std::vector<FileMapping> ProcessView::file_mappings() const { return {}; }
std::string ProcessView::code_fingerprint() const { return ""; }
std::string ProcessView::start_stamp() const { return ""; }
bool ProcessView::is_peer_of(int /*socket*/) const { return false; }

}  // namespace tracelens::jit
