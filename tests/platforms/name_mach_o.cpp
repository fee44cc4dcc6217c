// usage: name_mach_o FILE UUID. Prints the function at each hexadecimal address on stdin, or "?".
#include <iostream>

#include "collector/symbols/native/mach_o.h"

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int count, char** words) {
  using namespace tracelens::symbols;
  const std::optional<InputFile> file = count == 3 ? InputFile::open(words[1]) : std::nullopt;
  if (!file) return 2;
  std::string uuid;
  for (std::string digits = words[2]; !digits.empty(); digits.erase(0, 2)) {
    uuid += static_cast<char>(std::stoi(digits.substr(0, 2), nullptr, 16));
  }
  const MachOFunctions functions = MachOFunctions::from_file(*file, uuid);
  for (uint64_t address = 0; std::cin >> std::hex >> address;) {
    const char* name = functions.find(address);
    std::cout << (name != nullptr ? name : "?") << '\n';
  }
}
