// Adds a named sample up by line, and picks the rows that `top` shows. It runs on the thread that names.
#pragma once

#include "collector/profile/lead.h"
#include "collector/profile/live_view.h"

namespace tracelens::server {

class LiveRanking {
 public:
  // The two parts of a LiveSample.
  LiveRanking(profile::Profile named, std::vector<int64_t> growth);

  profile::LiveFigures totals() const;
  // Fills in the rows and their count.
  void rank(const profile::LiveQuery& query, profile::LiveView& view) const;

 private:
  // One frame of a stack. A node has several where calls were inlined.
  struct Position {
    profile::StackId node{};
    profile::FrameId frame{};  // None past the outermost.
  };
  struct FrameFacts {
    profile::FrameRole role;
    profile::LineId line{};
  };
  struct Group {
    profile::LineId line{};
    profile::FrameId frame{};
    profile::LiveFigures figures;
    std::vector<Position> positions;  // Of that line, in each of its stacks.
  };

  const profile::HeapSites& sites() const { return profile_.processes.front().heap_sites; }
  void learn_frames();
  void find_leads();
  void add_site(size_t site, profile::LiveFigures& sum) const;
  profile::LineId line_at(Position position) const { return facts_[index(position.frame)].line; }
  Position caller_of(Position position) const;
  std::vector<Group> group(const std::vector<profile::LineId>& path) const;
  std::vector<std::string> shared_callers(std::vector<Position> positions) const;

  profile::Profile profile_;
  std::vector<int64_t> growth_;
  std::vector<FrameFacts> facts_;  // By frame, for those that are in use.
  std::vector<Position> leads_;    // By site.
};

}  // namespace tracelens::server
