#include "collector/inspect/slack.h"

namespace tracelens::inspect {

uint64_t greatest_end(const BlockList& blocks, uint32_t number, Slack slack) {
  constexpr uint64_t kLargestPage = 65536;
  constexpr uint64_t kLargestSmallBlock = 4096;
  const Span block = blocks[number];
  uint64_t most = block.end + kLargestPage;
  if (slack != Slack::glibc) {
    // Classes lie up to a quarter apart, and an aligned block is rounded up to its alignment.
    const uint64_t alignment = std::clamp<uint64_t>(block.start & -block.start, 16, kLargestSmallBlock);
    most = (block.end + block.bytes() / 4 + alignment - 1) / alignment * alignment;
    // glibc lends a block the first word of the next one's header.
    if (slack == Slack::mixed) most = std::max(most + kWord, block.start + 3 * kWord);
  }
  return number + 1 < blocks.size() ? std::min(most, blocks.start(number + 1)) : most;
}

SpanSet cover_with_slack(const BlockList& blocks, Slack slack, uint64_t bridge) {
  if (slack == Slack::unused) return blocks.cover(bridge);
  SpanSet bytes;
  for (uint32_t number = 0; number < blocks.size(); ++number) {
    bytes.append({blocks.start(number) - kWord, greatest_end(blocks, number, slack)}, bridge);
  }
  return bytes;
}

}  // namespace tracelens::inspect
