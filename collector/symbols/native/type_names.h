#pragma once

#include <string>
#include <string_view>

namespace tracelens::symbols {

// As a person would write it: without inline namespaces, and without template arguments that have their default.
std::string plain_type_name(std::string_view name);

bool is_standard_type(std::string_view name);
// Whether it is a standard type that refers to memory which it does not own.
bool is_borrowing_type(std::string_view name);

}  // namespace tracelens::symbols
