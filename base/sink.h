#pragma once

#include <functional>
#include <string_view>

namespace tracelens {

// Takes output piece by piece. A piece is valid only during the call. May throw UserError.
using Sink = std::function<void(std::string_view)>;

}  // namespace tracelens
