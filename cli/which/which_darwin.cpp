#include "cli/which/which.h"

#include "base/error.h"

namespace tracelens::which {

Answer look_up(const std::string&, const std::string&) {
  throw UserError("'which' works only on Linux. On macOS each import names its library: see 'nm -m PROGRAM'.");
}

}  // namespace tracelens::which
