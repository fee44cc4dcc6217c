#include "viewer/query/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace tracelens::viewer {

using namespace std::string_view_literals;

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view program_name(const profile::Process& process) {
  return process.command.empty() ? "?"sv : base_name(process.command[0]);
}

std::string command_line(const profile::Process& process) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           "_-+=/.,:@%"sv.find(letter) != std::string_view::npos;
  };
  std::string line;
  for (const std::string& word : process.command) {
    if (!line.empty()) line += ' ';
    if (!word.empty() && std::ranges::all_of(word, is_plain)) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char& letter : word) line += letter == '\'' ? R"('\'')"sv : std::string_view(&letter, 1);
    line += '\'';
  }
  return line;
}

std::string process_label(const profile::Process& process) {
  return fmt::format("{} (pid {})", program_name(process), process.pid);
}

bool is_frameworks(std::string_view name) {
  constexpr std::string_view kMaker = "Microsoft.";
  if (!name.starts_with(kMaker)) return starts_with_any(name, {"System.", "Internal.", "Interop.", "["});
  // Applications are named like that too.
  name.remove_prefix(kMaker.size());
  return starts_with_any(
      name, {"AspNetCore.", "Extensions.", "Win32.", "CSharp.", "FSharp.", "VisualBasic.", "Net.", "JSInterop.",
             "Data.", "EntityFrameworkCore.", "IdentityModel.", "CodeAnalysis.", "PowerShell.", "Quic."});
}

}  // namespace tracelens::viewer
