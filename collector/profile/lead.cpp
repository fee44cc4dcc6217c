#include "collector/profile/lead.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "collector/profile/function_names.h"
#include "collector/profile/wrappers.h"

namespace tracelens::profile {
namespace {

constexpr auto kStandardPrefixes =
    std::to_array<std::string_view>({"std::", "__gnu_cxx::", "operator new", "operator delete"});
// An application may use these names too, so they count only in a frame of the runtime.
constexpr auto kRustPrefixes =
    std::to_array<std::string_view>({"std::", "core::", "alloc::", "hashbrown::", "__rust_", "__rdl_"});
constexpr auto kAllocatorWords =
    std::to_array<std::string_view>({"malloc", "Malloc", "calloc", "Calloc", "realloc", "Realloc", "strdup"});

bool is_rust_library(std::string_view function) {
  // In "<T as core::fmt::Write>::write" the first path decides.
  if (function.starts_with('<')) function.remove_prefix(function.find_last_of("< &[(", function.find(':')) + 1);
  return starts_with_any(function, kRustPrefixes);
}

// Rust's own backtraces end at the first of these. Outside them lies a `main` that the compiler has written.
bool is_rust_start_up(std::string_view function) {
  return function.starts_with("std::rt::lang_start") ||
         function.find("__rust_begin_short_backtrace") != std::string_view::npos;
}

// Code with no source is seldom the user's, so there a hint of an allocator is enough.
bool is_allocator_name(std::string_view function) {
  return std::ranges::any_of(kAllocatorWords, [&](auto word) { return function.find(word) != std::string_view::npos; });
}

Claim claim_of(const Profile& profile, const Frame& frame, const FrameRole& role, Wrapping wrapping) {
  if (role.is_wrapper || role.is_marker) return Claim::none;
  if (role.is_plumbing) return Claim::runtime;
  if (wrapping != Wrapping::no) return Claim::allocator;
  if (role.is_unnamed) return Claim::unnamed;
  if (frame.managed && frame.origin == Origin::application) return Claim::own_method;
  const std::string& file = profile[frame.file];
  if (!file.empty() && !file.starts_with("/usr/include/")) return Claim::has_source;
  return is_allocator_name(profile[frame.function]) ? Claim::allocator : Claim::named;
}

}  // namespace

FrameRole frame_role(const Profile& profile, const Frame& frame, bool is_allocator) {
  const std::string_view function = profile[frame.function];
  const bool is_runtime = frame.origin == Origin::runtime;
  FrameRole role;
  role.is_wrapper = starts_with_any(function, kStandardPrefixes) || (is_runtime && is_rust_library(function));
  role.is_marker = function == kCutFrame || function == kFoldedFrame;
  role.is_unnamed = is_unnamed(function);
  role.is_plumbing = is_runtime || role.is_wrapper || role.is_marker || function == "_start";
  // A managed method that is named like an allocator is the user's all the same.
  const Wrapping wrapping = is_allocator ? Wrapping::certain : frame.managed ? Wrapping::no : wrapping_of(function);
  role.hides_callees = wrapping == Wrapping::certain;
  role.is_start_up = is_runtime && is_rust_start_up(function);
  role.claim = claim_of(profile, frame, role, wrapping);
  // Without symbols the outermost frame is _start all the same.
  role.outermost_claim = role.is_unnamed ? Claim::none : role.claim;
  return role;
}

size_t lead_frame(const Profile& profile, std::span<const FrameId> stack) {
  size_t lead = 0;
  LeadSearch search;
  for (size_t i = stack.size(); i-- > 0;) {
    if (search.add(frame_role(profile, profile[stack[i]]))) lead = i;
  }
  return lead;
}

}  // namespace tracelens::profile
