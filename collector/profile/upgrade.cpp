#include "collector/profile/upgrade.h"

#include <set>
#include <string_view>

namespace tracelens::profile {
namespace {

const char* code_of_warning(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (text.starts_with("this is a checkpoint: ") || text.starts_with("nothing is recorded yet")) {
    return notice::kCheckpoint;
  }
  if (text.starts_with("recording was paused or delayed")) return notice::kPaused;
  if (text.starts_with("tracing of process ")) return notice::kStoppedEarly;
  if (has("not traced: out of descriptors")) return notice::kRefused;
  if (has(" was not traced: ")) return text.starts_with("process ") ? notice::kRefused : notice::kUntraced;
  if (text.ends_with(" more programs were not traced")) return notice::kUntraced;
  if (has(" lost, as there was no room")) return notice::kLostEvents;
  if (has("Raise --max-memory to keep every process")) return notice::kLeftOut;
  if (has("Raise --max-memory")) return notice::kBudget;
  return notice::kOther;
}

const char* why_unscanned(const Profile& profile, const Process& process) {
  if (!process.untraced.empty()) return unscanned::kUntraced;
  if (profile.sample_bytes != 0) return unscanned::kSampled;
  if (process.ending == Ending::exec) return unscanned::kExec;
  if (process.ending == Ending::killed) return unscanned::kKilled;
  if (process.ending == Ending::running && !profile.snapshot) return unscanned::kRunning;
  return unscanned::kOther;
}

}  // namespace

void upgrade(Profile& profile, const std::vector<std::string>& warnings) {
  std::set<std::string> coded;
  for (const Notice& known : profile.notices) coded.insert(known.text);
  for (const std::string& text : warnings) {
    if (!coded.contains(text)) profile.notices.push_back({code_of_warning(text), text});
  }
  for (Process& process : profile.processes) {
    if (!process.leaks && process.leaks_unknown_code.empty()) {
      process.leaks_unknown_code = why_unscanned(profile, process);
    }
  }
}

}  // namespace tracelens::profile
