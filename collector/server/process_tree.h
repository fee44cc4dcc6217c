// The process tree: who came from whom, how each ended, and which programs were started but never joined.
#pragma once

#include <map>

#include "collector/profile/profile.h"
#include "collector/server/acceptor.h"

namespace tracelens::server {

// An exec or a spawn that some process has announced.
struct Launch {
  int64_t pid = 0;
  std::optional<uint32_t> by;  // An entry. None for the first program.
  uint64_t time_ns = 0;
  std::string path;
  std::vector<std::string> command;
};

class ProcessTree {
 public:
  void add(const Arrival& arrival);
  // An entry as it is stored: its identity while it runs, and all its figures once it has ended.
  profile::Process& operator[](uint32_t entry) { return at(entry); }
  // `wait_status` is what the system tells, and `exit_status` what the process said.
  void end(uint32_t entry, bool by_exec, std::optional<int> wait_status, std::optional<int> exit_status,
           uint64_t time_ns);

  template <class Visit>
  void for_each(Visit visit) {
    for (auto& [entry, member] : members_) visit(member.process);
  }

  // What the ended processes take, less their heap sites. The caller counts each one when it has filled in its figures.
  void count_memory(uint32_t entry);
  size_t memory() const { return memory_; }
  // What their heap sites take. Count again after changing those.
  size_t site_memory() const { return site_memory_; }
  void count_site_memory();
  // Leaves out about half of the ended processes: not the latest, and those that went wrong or grew most come last.
  void forget_some();

  void expect(Launch launch);
  void cancel_launch(int64_t pid);
  // From the wait of the entry `parent`, or from `run`.
  void note_status(int64_t pid, int wait_status, std::optional<uint32_t> parent, uint64_t time_ns);

  // A program that has ended without joining is untraced. Between these two steps, the caller takes in the Acceptor's
  // events.
  std::vector<int64_t> ended_launches();
  void settle_launches(const std::vector<int64_t>& pids, uint64_t time_ns);
  size_t pending_launches() const;
  std::vector<int64_t> pending_pids() const;
  bool is_pending(int64_t pid) const { return launches_.contains(pid); }

  void warn(const char* code, const std::string& text);
  // Some of what the program did is missing.
  void note_gap(const char* code, const std::string& text);

  // Whether anything here has changed since the last call.
  bool take_changed() { return std::exchange(has_changed_, false); }
  // Copies the processes, in order of start, and the warnings. Returns the index of each entry.
  std::map<uint32_t, uint32_t> describe(profile::Profile& profile) const;

 private:
  static constexpr size_t kMaxWarnings = 100;
  static constexpr uint32_t kFirstUntraced = 1U << 31;  // The entries below this are the Acceptor's to give.

  struct Member {
    profile::Process process;
    bool was_forked = false;
    bool was_waited_for = false;
    size_t memory = 0;  // 0 until it has ended.
  };
  struct Pending {
    Launch launch;
    Handle handle;  // Null while the launcher itself has that pid.
  };

  profile::Process& at(uint32_t entry) { return members_.at(entry).process; }
  Member* holder_of(int64_t pid, uint64_t time_ns);
  void add_untraced(const Launch& launch, std::optional<int> wait_status, uint64_t time_ns);
  void set_ending(profile::Process& process, std::optional<int> wait_status);

  std::map<uint32_t, Member> members_;
  uint32_t next_untraced_ = kFirstUntraced;
  size_t memory_ = 0;
  size_t site_memory_ = 0;
  uint64_t forgotten_ = 0;
  uint64_t forgotten_allocations_ = 0;
  std::map<int64_t, uint32_t> latest_of_pid_;
  std::map<int64_t, uint32_t> first_of_pid_;  // The entry with which that process began, before any exec.
  std::map<int64_t, Pending> launches_;
  std::map<int64_t, int> early_statuses_;
  std::vector<profile::Notice> warnings_;
  size_t dropped_warnings_ = 0;
  bool has_gap_ = false;
  bool has_changed_ = true;
};

}  // namespace tracelens::server
