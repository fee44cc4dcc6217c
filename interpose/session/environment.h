// The variables through which descendants find the library and the collector.
#pragma once

#include <cstddef>

#include "interpose/os/transport.h"

namespace tracelens {

// Reads TRACELENS_SESSION, or starts a collector if there is none. False if the program is to run untraced.
bool find_collector(os::CollectorAddress& address, char (&token)[wire::kTokenLength]);
const char* session_name();

// Adds TRACELENS_SESSION to the process's own environment, the first time that it is called.
void publish_session();
// Adds "NAME=value", which must outlive the process, unless NAME is set. Returns whether it did.
bool add_variable(const char* entry);

// An environment for a new program, with what it needs in order to be traced. A vfork child must not allocate, so the
// caller provides the room.
class ChildEnvironment {
 public:
  explicit ChildEnvironment(char* const* entries);
  bool is_ready() const { return !needs_session_ && !needs_preload_; }
  static bool is_ours(std::string_view entry);
  size_t bytes() const;
  char* const* build(void* room) const;

 private:
  char* const* entries_;
  size_t count_ = 0;
  const char* preload_ = nullptr;
  bool needs_session_ = false;
  bool needs_preload_ = false;
  bool library_is_readable_ = true;
};

// The words, each ended by a NUL, for as long as they fit. Returns the length.
size_t join_words(char* const* words, char* text, size_t capacity);

}  // namespace tracelens
