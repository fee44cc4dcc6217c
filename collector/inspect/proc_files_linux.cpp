#include "collector/inspect/proc_files.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <memory>

namespace tracelens::inspect {
namespace {

void skip_blanks(std::string_view& text) { text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size())); }

}  // namespace

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

uint64_t take_number(std::string_view& text, int base) {
  skip_blanks(text);
  if (text.starts_with("0x")) text.remove_prefix(2);
  uint64_t number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number, base).ptr - text.data());
  return number;
}

std::string_view field_of(std::string_view status, std::string_view name) {
  while (!status.empty()) {
    std::string_view line = take_until(status, '\n');
    if (take_until(line, ':') == name) return skip_blanks(line), line;
  }
  return {};
}

uint64_t number_of(std::string_view status, std::string_view name, int base) {
  std::string_view field = field_of(status, name);
  return take_number(field, base);
}

std::vector<int64_t> ids_of(std::string_view status, std::string_view name, std::string_view plain_name) {
  std::string_view field = field_of(status, name);
  if (field.empty()) field = field_of(status, plain_name);
  std::vector<int64_t> ids;
  while (const uint64_t id = take_number(field)) ids.push_back(static_cast<int64_t>(id));
  return ids;
}

std::vector<std::string> list_folder(const Descriptor& parent, const std::string& name) {
  std::vector<std::string> names;
  const int descriptor = openat(parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(fdopendir(descriptor), closedir);
  if (!folder) return close(descriptor), names;
  while (const dirent* entry = readdir(folder.get())) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  return names;
}

}  // namespace tracelens::inspect
