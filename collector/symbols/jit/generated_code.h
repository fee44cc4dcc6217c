#pragma once

#include <sys/stat.h>

#include <ctime>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "collector/symbols/jit/perf_files.h"
#include "collector/symbols/jit/process_info.h"

namespace tracelens::jit {

// Finds and follows the files in which one process lists its generated code. Safe to share between threads.
class GeneratedCode {
 public:
  struct Folder {
    std::string path;
    bool made_for_tracing = false;  // Then it is removed as soon as its files are open.
  };

  // `seen` is when the process was first seen. An older file belongs to an earlier owner of the pid.
  GeneratedCode(const ProcessInfo& process, int64_t own_pid, std::time_t seen, std::vector<Folder> folders,
                CodeMap::Observer on_add = {});
  GeneratedCode(const GeneratedCode&) = delete;
  GeneratedCode& operator=(const GeneratedCode&) = delete;
  ~GeneratedCode();

  // Opens the files if they have appeared, and reads what is new in them. Returns false if there are none.
  bool look_for_files();

  // The name as the compiler wrote it.
  std::optional<std::string> find(uint64_t address);

 private:
  void open_files();
  void catch_up();
  bool trusted(const struct stat& status) const;
  bool is_own_folder(const Folder& folder) const;
  std::optional<symbols::InputFile> open_if_current(const std::string& path) const;
  void remove_own_folders() const;

  std::optional<uid_t> user_;
  std::time_t seen_;
  std::vector<Folder> folders_;
  std::string map_name_;
  std::string dump_name_;

  std::mutex mutex_;
  std::optional<PerfMap> map_;
  std::optional<JitDump> dump_;
  CodeMap code_;
};

}  // namespace tracelens::jit
