// The variables through which descendants find the library and the collector.
#pragma once

#include <cstddef>

#include "interpose/link/libraries.h"
#include "interpose/platform/transport.h"

namespace tracelens {

// Reads TRACELENS_SESSION, or starts a collector if there is none. False if the program is to run untraced.
bool find_collector(platform::CollectorAddress& address, char (&token)[protocol::kTokenLength]);
const char* session_name();
// For `attach`: the value of TRACELENS_SESSION, and the library that new programs are to preload.
void use_session(const char* value, const char* library);
// After `detach`, new programs get no library.
void stop_following_children();

// Adds TRACELENS_SESSION to the process's own environment, the first time that it is called.
void publish_session();
// Adds "NAME=value", which must outlive the process, unless NAME is set. Returns whether it did.
bool add_variable(const char* entry);
// Likewise, but it replaces the variable.
void set_variable(const char* entry);

// Finds out which seccomp filters the process has started under. Call it before any other system call.
void learn_sandbox();
// Call it whenever a filter is about to be installed: a new program cannot read the filters that it inherits.
void describe_sandbox_for_children();
// Puts that description in the process's own environment, for when libc is about to start a program with it.
void publish_sandbox();

// For when libc is about to start a program with the process's own environment. If that program cannot load this
// library, the environment names its twin from now on, or neither.
void suit_environment_to(const Program& program);

// An environment for a new program, with what it needs in order to be traced. A vfork child must not allocate, so the
// caller provides the room.
class ChildEnvironment {
 public:
  ChildEnvironment(char* const* entries, const Program& program);
  bool is_ready() const {
    return !needs_session_ && !drops_session_ && !needs_preload_ && !needs_search_ && sandbox_ == nullptr;
  }
  static bool is_ours(const char* entry);
  size_t bytes() const;
  char* const* build(void* room) const;

 private:
  static constexpr size_t kMoreEntries = 5;  // Four variables, and the null at the end.

  char* const* entries_;
  size_t count_ = 0;
  const char* library_ = nullptr;
  const char* preload_ = nullptr;
  const char* search_ = nullptr;
  char* sandbox_ = nullptr;  // The entry to add, if the one that is there is out of date.
  bool needs_session_ = false;
  bool drops_session_ = false;
  bool needs_preload_ = false;
  bool needs_search_ = false;
};

// The words, each ended by a NUL, for as long as they fit. Returns the length.
size_t join_words(char* const* words, char* text, size_t capacity);

}  // namespace tracelens
