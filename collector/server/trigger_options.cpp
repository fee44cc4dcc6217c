#include "collector/server/trigger_options.h"

#include <fmt/format.h>

#include <charconv>

#include "base/environment.h"
#include "base/error.h"
#include "base/units.h"

namespace tracelens::server {
namespace {

// 0 unless all of the text is a number.
uint32_t whole_number(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? number : 0;
}

void parse_threshold(std::string_view text, TriggerOptions& options) {
  constexpr double kShareWithSize = 0.9;
  if (text.ends_with('%')) {
    const uint32_t percent = whole_number(text.substr(0, text.size() - 1));
    options.at_share = percent < 100 ? percent / 100.0 : 0;
  } else {
    options.at_bytes = parse_size(text, "--snapshot-at");
    options.at_share = options.at_bytes != 0 ? kShareWithSize : 0;
  }
  if (options.at_share != 0) return;
  throw UserError(
      fmt::format("--snapshot-at: '{}' is out of range. Give a size above 0, or a whole share from 1% to 99%.", text));
}

}  // namespace

TriggerOptions TriggerOptions::from_environment() {
  constexpr uint64_t kShortestNs = 10'000'000;
  TriggerOptions options;
  if (const std::string every = variable("TRACELENS_SNAPSHOT_EVERY"); !every.empty()) {
    options.every_ns = parse_duration(every, "--snapshot-every");
    if (options.every_ns < kShortestNs) {
      throw UserError(fmt::format("--snapshot-every: '{}' is too short. Give 10ms or more.", every));
    }
  }
  if (const std::string at = variable("TRACELENS_SNAPSHOT_AT"); !at.empty()) parse_threshold(at, options);
  if (const std::string keep = variable("TRACELENS_SNAPSHOT_KEEP"); !keep.empty()) {
    options.most_kept = whole_number(keep);
    if (options.most_kept == 0) {
      throw UserError(fmt::format("--snapshot-keep takes a whole number from 1 up, not '{}'.", keep));
    }
  }
  options.has_own_budget = !variable("TRACELENS_MAX_MEMORY").empty();
  return options;
}

}  // namespace tracelens::server
