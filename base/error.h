#pragma once

#include <stdexcept>

namespace tracelens {

// A failure that the user can mend. Its message is one line: what failed, on what, and what to do.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tracelens
