#include "collector/track/descriptor_tracker.h"

#include <algorithm>

namespace tracelens::track {

void DescriptorTracker::close(const protocol::CallEffects& effects) {
  const auto erase_where = [&](auto& table, auto is_done) {
    for (auto entry = table.lower_bound(effects.first_closed);
         entry != table.end() && entry->first <= effects.last_closed;) {
      entry = is_done(entry->first, entry->second) ? table.erase(entry) : std::next(entry);
    }
  };
  const auto applies_to = [&](int /*number*/, const Opening& opening) { return opening.returned <= effects.began; };
  erase_where(closes_owed_, [&](int number, uint64_t& owed) {
    const auto held = open_.find(number);
    return (held == open_.end() || !applies_to(number, held->second)) && --owed == 0;
  });
  erase_where(open_, applies_to);
}

std::string DescriptorTracker::known_target(protocol::Word descriptor) const {
  const auto entry = open_.find(static_cast<int>(descriptor));
  return entry != open_.end() ? entry->second.target : "";
}

std::string DescriptorTracker::target_of(protocol::Function function, const protocol::CallRecord& call,
                                         std::string_view texts) const {
  const char* kinds = protocol::info(function).arguments;
  if (kinds[0] == 'i') return known_target(call.arguments[0]);
  const int named = protocol::find_argument(kinds, "saA");
  if (named < 0) return "";
  std::string name(protocol::take_text(texts));
  if (kinds[0] != 'r' || name.starts_with('/')) return name;
  const std::string folder = known_target(call.arguments[0]);
  // Without a bound, a walk down a deep tree would need memory by the square of its depth.
  constexpr size_t kLongestFolder = 1024;
  if (folder.size() > kLongestFolder) return ".../" + name;
  return folder.empty() || folder.ends_with('/') ? folder + name : folder + "/" + name;
}

void DescriptorTracker::add(SiteKey key, const protocol::CallRecord& call, const protocol::CallEffects& effects,
                            std::string_view texts) {
  const protocol::Function function = key.function();
  if (protocol::names_socket(function) && (call.error == 0 || call.error == EINPROGRESS)) {
    const auto socket = open_.find(static_cast<int>(call.arguments[0]));
    if (socket != open_.end()) socket->second.target = target_of(function, call, texts);
  }
  const bool opens = effects.opened[0].descriptor >= 0 && effects.is_paused == 0;
  std::string target = opens ? target_of(function, call, texts) : "";
  // freopen with no path changes only the mode.
  if (opens && target.empty() && protocol::info(function).result == protocol::Result::stream) {
    target = known_target(effects.last_closed);
  }
  close(effects);
  for (const auto& [descriptor, file] : effects.opened) {
    if (!opens || descriptor < 0) break;
    const auto [entry, is_new] = open_.try_emplace(static_cast<int>(descriptor));
    entry->second = {key, effects.ended, file, target};
    if (!is_new) ++closes_owed_[entry->first];
  }
}

void DescriptorTracker::check(const Descriptor& process_folder) {
  if (open_.empty()) return;
  std::vector<int> numbers;
  numbers.reserve(open_.size());
  for (const auto& [number, opening] : open_) numbers.push_back(number);
  const auto files = look_at_descriptors(process_folder, numbers);
  for (size_t at = 0; at < files.size(); ++at) {
    Opening& opening = open_[numbers[at]];
    if (opening.finding != Finding::gone) opening.finding = files[at] == opening.file ? Finding::open : Finding::gone;
  }
}

void DescriptorTracker::describe(profile::Process& process, profile::StringTable& strings) const {
  const bool closes_unseen = !closes_owed_.empty() || std::ranges::any_of(open_, [](const auto& entry) {
    return entry.second.finding == Finding::gone;
  });
  for (const auto& [number, opening] : open_) {
    const bool is_open = opening.finding == Finding::open || (opening.finding == Finding::none && !closes_unseen);
    // The standard streams are meant to stay open, wherever the program has pointed them.
    if (is_open && number > STDERR_FILENO) {
      process.open_descriptors.push_back({opening.key.describe(), number, strings.intern(opening.target)});
    }
  }
}

}  // namespace tracelens::track
