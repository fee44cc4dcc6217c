// resolve_addresses MODULE [BUILD_ID_BYTES]: for each hex address on stdin, its frames innermost first as
// "function<TAB>file<TAB>line<TAB>origin", then an empty line.
#include <iostream>

#include "collector/symbols/native/module_symbols.h"

int main(int count, char** arguments) {
  if (count < 2) return 2;
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  auto module = tracelens::symbols::ModuleSymbols::open(
      {.path = arguments[1], .build_id = count > 2 ? arguments[2] : "", .is_executable = true});
  constexpr const char* kOrigins[] = {"application", "library", "runtime"};
  for (uint64_t address = 0; std::cin >> std::hex >> address;) {
    auto frames = module->resolve(address);
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
      std::cout << frame->function << '\t' << frame->file << '\t' << frame->line << '\t'
                << kOrigins[static_cast<int>(frame->origin)] << '\n';
    }
    std::cout << '\n';
  }
}
