#include "collector/profile/lead.h"

#include <algorithm>
#include <array>

#include "collector/profile/function_names.h"

namespace tracelens::profile {
namespace {

using Words = std::span<const std::string_view>;

constexpr auto kStandardPrefixes =
    std::to_array<std::string_view>({"std::", "__gnu_cxx::", "operator new", "operator delete"});
// An application may use these names too, so they count only in a frame of the runtime.
constexpr auto kRustPrefixes =
    std::to_array<std::string_view>({"std::", "core::", "alloc::", "hashbrown::", "__rust_", "__rdl_"});
constexpr auto kAllocatorWords =
    std::to_array<std::string_view>({"malloc", "Malloc", "calloc", "Calloc", "realloc", "Realloc", "strdup"});

bool starts_with_any(std::string_view function, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return function.starts_with(prefix); });
}

bool is_rust_library(std::string_view function) {
  // In "<T as core::fmt::Write>::write" the first path decides.
  if (function.starts_with('<')) function.remove_prefix(function.find_last_of("< &[(", function.find(':')) + 1);
  return starts_with_any(function, kRustPrefixes);
}

// Such as xmalloc or sqlite3Malloc, through which all of a program allocates.
bool is_allocator_name(std::string_view function) {
  return std::ranges::any_of(kAllocatorWords, [&](auto word) { return function.find(word) != std::string_view::npos; });
}

Claim claim_of(const Profile& profile, const Frame& frame, const FrameRole& role) {
  if (role.is_wrapper || role.is_marker) return Claim::none;
  if (role.is_plumbing) return Claim::runtime;
  if (role.is_unnamed) return Claim::unnamed;
  if (frame.managed && frame.origin == Origin::application) return Claim::own_method;
  const std::string& file = profile[frame.file];
  if (!file.empty() && !file.starts_with("/usr/include/")) return Claim::has_source;
  return is_allocator_name(profile[frame.function]) ? Claim::allocator : Claim::named;
}

}  // namespace

FrameRole frame_role(const Profile& profile, const Frame& frame) {
  const std::string_view function = profile[frame.function];
  const bool is_runtime = frame.origin == Origin::runtime;
  FrameRole role;
  role.is_wrapper = starts_with_any(function, kStandardPrefixes) || (is_runtime && is_rust_library(function));
  role.is_marker = function == kCutFrame || function == kFoldedFrame;
  role.is_unnamed = is_unnamed(function);
  role.is_plumbing = is_runtime || role.is_wrapper || role.is_marker || function == "_start";
  role.claim = claim_of(profile, frame, role);
  // Without symbols the outermost frame is _start all the same.
  role.outermost_claim = role.is_unnamed ? Claim::none : role.claim;
  return role;
}

size_t lead_frame(const Profile& profile, std::span<const FrameId> stack) {
  size_t lead = 0;
  Claim best = Claim::none;
  for (size_t i = 0; i < stack.size(); ++i) {
    const FrameRole role = frame_role(profile, profile[stack[i]]);
    if (const Claim claim = i + 1 == stack.size() ? role.outermost_claim : role.claim; claim > best) {
      best = claim;
      lead = i;
    }
  }
  return lead;
}

}  // namespace tracelens::profile
