// The text of /proc.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace tracelens::inspect {

// Removes and returns what comes before the next separator, or all that is left.
std::string_view take_until(std::string_view& text, char separator);
// Removes and returns a number, after any blanks and "0x". 0 if there is none.
uint64_t take_number(std::string_view& text, int base = 10);

// What follows "NAME:" on its line of a status file, less leading blanks.
std::string_view field_of(std::string_view status, std::string_view name);
uint64_t number_of(std::string_view status, std::string_view name, int base = 10);
// The ids in a field such as NSpid, from the outermost namespace to the process's own.
std::vector<int64_t> ids_of(std::string_view status, std::string_view name, std::string_view plain_name);

// The names in a folder such as "task" or "fd".
std::vector<std::string> list_folder(const Descriptor& parent, const std::string& name);

}  // namespace tracelens::inspect
