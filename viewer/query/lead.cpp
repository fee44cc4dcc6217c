#include "viewer/query/lead.h"

#include <algorithm>
#include <array>

#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

using namespace std::string_view_literals;
using profile::Origin;

constexpr std::array kPlumbingPrefixes = {"std::"sv, "__gnu_cxx::"sv, "operator new"sv, "operator delete"sv};
// An application may use these names too, so they count only in a frame of the runtime.
constexpr std::array kRustPrefixes = {"core::"sv, "alloc::"sv, "hashbrown::"sv, "__rust_"sv};
constexpr std::array kWrapperWords = {"malloc"sv,  "Malloc"sv,  "calloc"sv, "Calloc"sv,
                                      "realloc"sv, "Realloc"sv, "strdup"sv};

// Higher is more likely to be the user's own.
enum class Claim { none, runtime, wrapper, unnamed, named, has_source, own_method };

bool starts_with_any(std::string_view function, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return function.starts_with(prefix); });
}

bool is_standard(std::string_view function) { return starts_with_any(function, kPlumbingPrefixes); }

// Such as xmalloc or sqlite3Malloc, through which all of a program allocates.
bool is_wrapper(std::string_view function) {
  return std::ranges::any_of(kWrapperWords, [&](auto word) { return function.find(word) != std::string_view::npos; });
}

Claim claim_of(const profile::Profile& profile, const profile::Frame& frame) {
  const std::string& function = profile[frame.function];
  if (is_plumbing(profile, frame)) {
    return is_standard(function) || starts_with_any(function, kRustPrefixes) ? Claim::none : Claim::runtime;
  }
  if (is_unnamed(function)) return Claim::unnamed;
  if (frame.managed && frame.origin == Origin::application) return Claim::own_method;
  const std::string& file = profile[frame.file];
  if (!file.empty() && !file.starts_with("/usr/include/")) return Claim::has_source;
  return is_wrapper(function) ? Claim::wrapper : Claim::named;
}

}  // namespace

bool is_plumbing(const profile::Profile& profile, const profile::Frame& frame) {
  const std::string& function = profile[frame.function];
  return frame.origin == Origin::runtime || function == "_start" || function == profile::kCutFrame ||
         function == profile::kFoldedFrame || is_standard(function);
}

size_t lead_frame(const profile::Profile& profile, std::span<const profile::FrameId> stack) {
  size_t lead = 0;
  Claim best = Claim::none;
  for (size_t i = 0; i < stack.size(); ++i) {
    const profile::Frame& frame = profile[stack[i]];
    // Without symbols the outermost frame is _start all the same.
    if (i > 0 && i + 1 == stack.size() && is_unnamed(profile[frame.function])) break;
    if (const Claim claim = claim_of(profile, frame); claim > best) {
      best = claim;
      lead = i;
    }
  }
  return lead;
}

}  // namespace tracelens::viewer
