#pragma once

#include <string_view>

#include "collector/symbols/native/symbol.h"

namespace tracelens::jit {

// From an entry of HotSpot's perf map, such as "void com.example.Shop.stock(int)" or "Interpreter".
symbols::Symbol java_symbol(std::string_view entry);

}  // namespace tracelens::jit
