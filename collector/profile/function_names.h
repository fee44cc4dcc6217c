#pragma once

#include <string>
#include <string_view>

namespace tracelens::profile {

// Without parameters and long template arguments: std::vector<…>::push_back.
std::string short_name(std::string_view function);

// Whether a function is "module+0xoffset" or "0xaddress".
bool is_unnamed(std::string_view function);

}  // namespace tracelens::profile
