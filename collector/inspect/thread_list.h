// A process's threads, as /proc lists them.
#pragma once

#include <functional>
#include <set>

#include "collector/inspect/inspect.h"

namespace tracelens::inspect {

class ThreadList {
 public:
  struct Entry {
    std::string folder;   // Within the process's.
    int64_t tid = 0;      // As the collector sees it,
    int64_t own_tid = 0;  // and as the process does.
  };

  ThreadList(const platform::ProcessView& view, int64_t pid);  // Throws Undetermined.

  int64_t pid() const { return pid_; }
  bool has(int64_t own_tid) const;
  const platform::ProcessView& view() const { return view_; }
  bool is_suspended() const;
  std::string read(const Entry& thread, const char* file) const { return view_.read(thread.folder + file); }
  // The first thread once it has ended, and the kernel's own workers.
  static bool runs_no_code(std::string_view status);

  // Calls `try_to_stop` for each thread that is not among `stopped`, again and again, until it has
  // returned true for all. Between the passes it calls `pause`. Throws Undetermined after two seconds with no progress.
  void stop_all(const std::vector<Thread>& stopped, const std::function<bool(const Entry&)>& try_to_stop,
                const std::function<void()>& pause) const;

 private:
  bool find_own_namespace();
  std::optional<Entry> identify(const std::string& name) const;

  int64_t pid_;
  platform::ProcessView view_;
  size_t level_ = 0;
  bool has_one_namespace_ = false;
};

}  // namespace tracelens::inspect
