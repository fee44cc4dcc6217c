// `tracelens top`: asks a collector for the top rows every second, and shows them.
#pragma once

#include <functional>

#include "collector/profile/live_view.h"
#include "viewer/top/picture.h"

namespace tracelens::viewer {

// The first two functions are called on other threads, and `ask` may still be running when the view has closed.
struct LiveSource {
  // Nothing once the collector has ended. Throws UserError.
  std::function<std::optional<profile::LiveView>(const profile::LiveQuery&)> ask;
  // Returns the file's path. Throws UserError.
  std::function<std::string(const profile::LiveProcessRow&, bool with_holders)> write_snapshot;
  // Whether the process that was named has ended. It is cheap, and saves waiting for the next sample to learn that.
  std::function<bool()> has_ended;
  std::string quit_label;  // What q does, for the help.
};

struct TopEnding {
  bool has_program_ended = false;              // Or is exiting, or is no longer recorded.
  bool has_not_joined = false;                 // watch_once() has given up waiting for that.
  std::optional<profile::LiveView> last_view;  // Of the lines, unless there was none.
  profile::LiveOrder order{};
  std::vector<std::string> messages;  // What became of each snapshot.
};

// Takes over the terminal until the user quits or the last process has ended. Throws UserError.
TopEnding watch_live(const LiveSource& source, const profile::LiveQuery& query);

// Two samples a second apart, since growth and rates need two. Only the first if the process ends between them.
TopEnding watch_once(const LiveSource& source, profile::LiveQuery query);

}  // namespace tracelens::viewer
