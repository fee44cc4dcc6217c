// The thread that names addresses and writes profiles, so that neither holds up the rings.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "collector/platform/thread.h"
#include "collector/symbols/symbolizer.h"

namespace tracelens::output {

// Does its jobs in the order given.
class ProfileWriter {
 public:
  ProfileWriter();   // Throws UserError.
  ~ProfileWriter();  // Finishes the jobs.

  void learn(symbols::NewLocations news);
  // Names a profile, whose locations must all have been given to learn(), and hands the profile to `use`.
  void finish(symbols::UnnamedProfile unnamed, std::function<void(profile::Profile&)> use);
  void close_files();
  void then(std::function<void()> job);
  void wait();

 private:
  void work();

  symbols::Symbolizer symbolizer_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;  // The first may be running. An empty one ends the thread.
  platform::Thread thread_;
};

}  // namespace tracelens::output
