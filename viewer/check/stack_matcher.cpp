#include "viewer/check/stack_matcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

// Where valgrind's own malloc lives, which rules name in "obj:" lines.
constexpr const char* kValgrindAllocator = "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so";

std::optional<size_t> earlier(std::optional<size_t> one, std::optional<size_t> other) {
  return one && other ? std::min(one, other) : one ? one : other;
}

// LeakSanitizer's name for a function template starts with the return type, which a profile does not have.
bool matches_without_return_type(std::string_view pattern, const std::string& text) {
  const std::string_view head = pattern.substr(0, std::min(pattern.find('('), pattern.find("operator")));
  std::string_view name;
  int depth = 0;
  for (size_t at = 0; at < head.size(); ++at) {
    depth += static_cast<int>(head[at] == '<') - static_cast<int>(head[at] == '>');
    if (head[at] == ' ' && depth == 0) name = pattern.substr(at + 1);
  }
  const bool is_named = name.find_first_not_of("*$") != std::string_view::npos;
  return is_named && suppression_matches(fmt::format("^{}", name), text) && short_name(text).ends_with('>');
}

}  // namespace

SiteMatch StackMatcher::match(const profile::SiteKey& key, bool is_hosted) {
  const std::optional<size_t> pattern = first_pattern_in(key, is_hosted);
  SiteMatch found{pattern, pattern};
  std::vector<Step> stack;
  for (size_t number = 0; number < pattern.value_or(rules_.size()); ++number) {
    const Suppression& rule = rules_[number];
    if (rule.frames.empty() || !(rule.takes_direct || rule.takes_indirect)) continue;
    if (stack.empty()) stack = valgrind_stack(key);
    if (!matches(rule, stack)) continue;
    if (rule.takes_direct) found.direct = earlier(found.direct, number);
    if (rule.takes_indirect) found.indirect = earlier(found.indirect, number);
  }
  return found;
}

std::optional<size_t> StackMatcher::first_pattern_in(const std::string& text) {
  const auto [known, is_new] = first_patterns_.try_emplace(&text);
  for (size_t number = 0; is_new && number < rules_.size() && !known->second; ++number) {
    const std::string& pattern = rules_[number].pattern;
    if (pattern.empty()) continue;
    if (suppression_matches(pattern, text) || matches_without_return_type(pattern, text)) known->second = number;
  }
  return known->second;
}

// A program that was started through a link has the link's path in its frames.
const std::string& StackMatcher::file_of(const Frame& frame) const {
  return frame.module_index ? profile_.modules[*frame.module_index].path : profile_[frame.module];
}

std::optional<size_t> StackMatcher::first_pattern_in(const Frame& frame) {
  std::optional<size_t> first = first_pattern_in(file_of(frame));
  for (const profile::StringId text : {frame.function, frame.file, frame.module}) {
    first = earlier(first, first_pattern_in(profile_[text]));
  }
  return first;
}

// The callers that stacks share are searched once.
std::optional<size_t> StackMatcher::first_pattern_in(StackId stack) {
  std::vector<StackId> unknown;
  for (; !stack_patterns_.contains(stack); stack = profile_[stack].parent) unknown.push_back(stack);
  std::optional<size_t> first = stack_patterns_[stack];
  for (; !unknown.empty(); unknown.pop_back()) {
    for (auto id = profile_[unknown.back()].frame; id != profile::FrameId::none; id = profile_[id].inlined_into) {
      first = earlier(first, first_pattern_in(profile_[id]));
    }
    stack_patterns_[unknown.back()] = first;
  }
  return first;
}

std::optional<size_t> StackMatcher::first_pattern_in(const profile::SiteKey& key, bool is_hosted) {
  // LeakSanitizer has its own operator new, so its stacks have neither the C++ library's nor the malloc beneath.
  StackId stack = key.stack;
  profile::StringId allocator = key.function;
  for (; stack != StackId::empty; stack = profile_[stack].parent) {
    const Frame& frame = physical_frame(profile_, stack);
    if (frame.origin != profile::Origin::runtime || !profile_[frame.function].starts_with("operator new")) break;
    allocator = frame.function;
  }
  std::optional<size_t> first = first_pattern_in(profile_[allocator]);
  if (!is_hosted) return earlier(first, first_pattern_in(stack));
  const std::vector<profile::FrameId> frames = frames_of(profile_, stack);
  const auto is_native_runtime = [&](profile::FrameId id) {
    return profile_[id].origin == profile::Origin::runtime && !profile_[id].managed;
  };
  // The hosted code starts at the innermost frame that is not the native runtime's. Beyond the outermost managed frame
  // there is only the program that hosts the machine.
  const auto hosted = std::ranges::find_if_not(frames, is_native_runtime);
  const auto last_managed = std::find_if(frames.rbegin(), frames.rend(), [&](auto id) { return profile_[id].managed; });
  const auto end = last_managed != frames.rend() ? last_managed.base() : frames.end();

  for (auto id = frames.begin(); id != end; ++id) {
    if (id > hosted && is_native_runtime(*id)) continue;
    first = earlier(first, first_pattern_in(profile_[*id]));
  }
  return first;
}

// valgrind has its own operator new, and builds some allocation functions on others. It sees no function that left by
// a tail call, and inlined ones only if it is asked to.
std::vector<StackMatcher::Step> StackMatcher::valgrind_stack(const profile::SiteKey& key) const {
  const std::string& allocator = profile_[key.function];
  std::vector<Step> stack;
  if (allocator.starts_with("realloc")) stack.push_back({"malloc", nullptr, true});
  if (allocator.find("align") != std::string::npos || allocator.ends_with("valloc"))
    stack.push_back({"memalign", nullptr, true});
  stack.push_back({allocator, nullptr, true});
  for (const profile::FrameId id : frames_of(profile_, key.stack)) {
    const Frame& frame = profile_[id];
    const std::string& function = profile_[frame.function];
    const bool is_new = stack.back().frame == nullptr && function.starts_with("operator new");
    const bool is_optional = is_new || frame.inferred || frame.inlined_into != profile::FrameId::none;
    stack.push_back({function, is_new ? nullptr : &frame, is_optional});
  }
  // valgrind shows the function that the program called, but for these, which may have jumped to another.
  const auto first_own = std::ranges::find_if(stack, [](const Step& step) { return step.frame != nullptr; });
  std::prev(first_own)->is_optional =
      allocator.starts_with("realloc") || allocator == "aligned_alloc" || allocator.ends_with("valloc");
  return stack;
}

// A profile names a library as the loader did, and valgrind by the file that the links lead to.
const std::string& StackMatcher::real_path(profile::StringId module) {
  const auto [known, is_new] = real_paths_.try_emplace(module, profile_[module]);
  if (is_new && known->second.starts_with('/')) {
    std::error_code error;
    const std::filesystem::path target = std::filesystem::canonical(known->second, error);
    if (!error) known->second = target.string();
  }
  return known->second;
}

bool StackMatcher::matches(const FramePattern& pattern, const Step& step) {
  const Frame* frame = step.frame;
  if (pattern.kind == FramePattern::Kind::object) {
    if (frame == nullptr) return wildcard_matches(pattern.pattern, kValgrindAllocator);
    return wildcard_matches(pattern.pattern, profile_[frame->module]) ||
           wildcard_matches(pattern.pattern, file_of(*frame)) ||
           wildcard_matches(pattern.pattern, real_path(frame->module));
  }
  if (pattern.kind == FramePattern::Kind::source) {
    if (frame == nullptr) return false;
    const std::string file(base_name(profile_[frame->file]));
    return wildcard_matches(pattern.pattern, file) ||
           wildcard_matches(pattern.pattern, fmt::format("{}:{}", file, frame->line));
  }
  const FunctionPattern& function = functions_.try_emplace(&pattern, pattern.pattern).first->second;
  if (frame == nullptr) return function.matches(step.function, false, profile::Origin::runtime);
  const std::string name = is_unnamed(step.function) ? "???" : step.function;
  return function.matches(name, frame->inlined_into != profile::FrameId::none, frame->origin);
}

// The rule's lines must match the innermost frames in order. What lies beyond them does not matter.
bool StackMatcher::matches(const Suppression& rule, const std::vector<Step>& stack) {
  // Whether the lines so far can account for exactly the first N frames.
  std::vector<bool> reached(stack.size() + 1);
  reached[0] = true;
  for (const FramePattern& pattern : rule.frames) {
    const bool is_ellipsis = pattern.kind == FramePattern::Kind::any_frames;
    for (size_t at = 0; at < stack.size(); ++at) {
      if (reached[at] && (is_ellipsis || stack[at].is_optional)) reached[at + 1] = true;
    }
    if (is_ellipsis) continue;
    for (size_t at = stack.size(); at > 0; --at) reached[at] = reached[at - 1] && matches(pattern, stack[at - 1]);
    reached[0] = false;
    if (std::find(reached.begin(), reached.end(), true) == reached.end()) return false;
  }
  return true;
}

}  // namespace tracelens::viewer
