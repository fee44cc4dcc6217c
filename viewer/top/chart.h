// A process's heap, resident memory and rate of allocation over time, in block characters.
#pragma once

#include <span>

#include "collector/profile/live_view.h"
#include "viewer/top/picture.h"

namespace tracelens::viewer {

// Each chart takes `size.rows` lines, and one more line gives the times. `points` end with the summary's moment.
std::vector<Line> draw_charts(const profile::LiveSummary& summary, std::span<const profile::TimePoint> points,
                              ScreenSize size);

// A figure of the summary's last interval, for each second.
uint64_t per_second(uint64_t amount, const profile::LiveSummary& summary);

}  // namespace tracelens::viewer
