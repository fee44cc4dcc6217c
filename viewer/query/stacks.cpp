#include "viewer/query/stacks.h"

#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;
constexpr uint64_t kBase = 0x0b7e151628aed2a7;

uint64_t multiply_add(uint64_t value, uint64_t factor, uint64_t term) {
  const __uint128_t wide = __uint128_t{value} * factor + term;
  const uint64_t folded = static_cast<uint64_t>(wide >> 61) + (static_cast<uint64_t>(wide) & kPrime);
  return folded >= kPrime ? folded - kPrime : folded;
}

std::vector<uint64_t> hash_strings(const Profile& profile) {
  std::vector<uint64_t> hashes;
  hashes.reserve(profile.strings.size());
  for (const std::string& text : profile.strings) hashes.push_back(hash_text(text));
  return hashes;
}

}  // namespace

std::vector<profile::FrameId> frames_of(const Profile& profile, StackId stack) {
  std::vector<profile::FrameId> frames;
  for (; stack != StackId::empty; stack = profile[stack].parent) {
    for (auto id = profile[stack].frame; id != profile::FrameId::none; id = profile[id].inlined_into) {
      frames.push_back(id);
    }
  }
  return frames;
}

const Frame& physical_frame(const Profile& profile, StackId stack) {
  profile::FrameId id = profile[stack].frame;
  while (profile[id].inlined_into != profile::FrameId::none) id = profile[id].inlined_into;
  return profile[id];
}

std::vector<bool> stacks_with(const Profile& profile, const std::function<bool(const Frame&)>& test) {
  std::vector<bool> frames(profile.frames.size());
  for (size_t i = 1; i < frames.size(); ++i) {
    frames[i] = frames[index(profile.frames[i].inlined_into)] || test(profile.frames[i]);
  }
  std::vector<bool> stacks(profile.nodes.size());
  for (size_t i = 1; i < stacks.size(); ++i) {
    stacks[i] = stacks[index(profile.nodes[i].parent)] || frames[index(profile.nodes[i].frame)];
  }
  return stacks;
}

uint64_t hash_text(std::string_view text) { return std::hash<std::string_view>{}(text); }

uint64_t hash_pair(uint64_t first, uint64_t second) {
  const auto scramble = [](uint64_t bits) {
    bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
    return bits ^ bits >> 32;
  };
  return scramble(scramble(first + 1) + second);
}

// A stack is a polynomial whose coefficients are its frames, so a run of inlined frames is one multiply and add.
Fingerprints::Fingerprints(const Profile& profile, const std::function<uint64_t(const Frame&)>& hash_frame) {
  struct Step {
    uint64_t factor = 1;
    uint64_t term = 0;
  };
  std::vector<Step> steps(profile.frames.size());
  for (size_t i = 1; i < steps.size(); ++i) {
    const Step outer = steps[index(profile.frames[i].inlined_into)];
    steps[i] = {multiply_add(outer.factor, kBase, 0),
                multiply_add(outer.term, kBase, hash_frame(profile.frames[i]) % kPrime)};
  }
  prints_.resize(profile.nodes.size());
  for (size_t i = 1; i < prints_.size(); ++i) {
    const Step step = steps[index(profile.nodes[i].frame)];
    prints_[i] = multiply_add(prints_[index(profile.nodes[i].parent)], step.factor, step.term);
  }
}

Fingerprints Fingerprints::by_line(const Profile& profile) {
  const std::vector<uint64_t> strings = hash_strings(profile);
  return {profile, [&](const Frame& frame) {
            const uint64_t code =
                hash_pair(strings[index(frame.function)], hash_text(base_name(profile[frame.module])));
            const uint64_t line = uint64_t{frame.line} << 1 | uint64_t{frame.inferred};
            return hash_pair(code, hash_pair(strings[index(frame.file)], line));
          }};
}

Fingerprints Fingerprints::by_function(const Profile& profile) {
  const std::vector<uint64_t> strings = hash_strings(profile);
  return {profile, [&](const Frame& frame) { return strings[index(frame.function)]; }};
}

}  // namespace tracelens::viewer
