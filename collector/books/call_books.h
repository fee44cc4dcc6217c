// The calls of one process, by site.
#pragma once

#include <map>
#include <string_view>

#include "collector/books/site_key.h"
#include "collector/books/strings.h"
#include "interpose/wire/records.h"

namespace tracelens::books {

// The figures in `record` come from the program's memory, and may be anything.
struct Call {
  SiteKey key;
  uint64_t time_ns = 0;  // Of its return.
  uint64_t duration_ns = 0;
  wire::CallRecord record{};
  std::string_view texts;
};

// "ENOENT"
std::string error_name(int error);

class CallBooks {
 public:
  void add(const Call& call);
  void describe(profile::Process& process, Strings& strings) const;

 private:
  struct Site {
    profile::CallSite figures;
    std::map<int, uint64_t> errors;
  };

  std::map<SiteKey, Site> sites_;
};

}  // namespace tracelens::books
