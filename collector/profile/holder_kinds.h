// The values of Holder::kind.
#pragma once

#include <cstddef>

namespace tracelens::profile {

inline constexpr size_t kDeepestHolder = 64;
inline constexpr size_t kMostHolderOffsets = 32;

namespace holder_kind {
inline constexpr const char* kGlobal = "global";
inline constexpr const char* kThreadLocal = "thread_local";
inline constexpr const char* kStack = "stack";
inline constexpr const char* kOther = "other";  // A root that is none of those.
inline constexpr const char* kLost = "lost";
inline constexpr const char* kCycle = "cycle";  // A lost one.
inline constexpr const char* kMember = "member";
inline constexpr const char* kSite = "site";      // Known only by where its blocks were allocated.
inline constexpr const char* kShared = "shared";  // What several of its siblings keep alive.
inline constexpr const char* kRest = "rest";      // The siblings that are too small to list.
// In .NET.
inline constexpr const char* kStatic = "static";
inline constexpr const char* kHandle = "handle";
inline constexpr const char* kObjects = "objects";  // Known only by their type, as the elements of a collection are.
}  // namespace holder_kind

}  // namespace tracelens::profile
