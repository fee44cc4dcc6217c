// ask_atos DSYM_FILE ADDRESS...: what the macOS build makes of the answers of the atos on PATH, a frame a line.
#include <iostream>

#include "collector/symbols/native/atos.h"

int main(int count, char** arguments) {
  using namespace tracelens::symbols;
  const std::optional<InputFile> file = count > 2 ? InputFile::open(arguments[1]) : std::nullopt;
  if (!file) return 2;
  std::set<uint64_t> addresses;
  for (int number = 2; number < count; ++number) addresses.insert(std::stoull(arguments[number]));
  const auto found = ask_atos(arguments[1], mach_o_images(*file).at(0), addresses);
  if (!found) return 1;
  for (const auto& [address, frames] : *found) {
    for (const Symbol& frame : frames) {
      std::cout << address << '\t' << frame.function << '\t' << frame.file << '\t' << frame.line << '\n';
    }
  }
}
