#include "viewer/query/pattern.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"

namespace tracelens::viewer {

Pattern::Pattern(const std::string& expression) {
  const auto refuse = [&](std::string_view why) {
    return UserError(fmt::format("--match: '{}' is not a pattern as 'grep -E' takes them: {}.", expression, why));
  };
  // It would quietly match the letter.
  if (expression.find("\\d") != std::string::npos) throw refuse("write [0-9] for \\d");
  if (const int error = regcomp(&compiled_, expression.c_str(), REG_EXTENDED | REG_NOSUB); error != 0) {
    std::array<char, 128> reason{};
    regerror(error, &compiled_, reason.data(), reason.size());
    throw refuse(reason.data());
  }
}

}  // namespace tracelens::viewer
