// resolve_managed PID: for each hex address on stdin, "assembly<TAB>method" of the precompiled code there.
#include <iostream>

#include "collector/symbols/watchers.h"

int main(int count, char** arguments) {
  if (count != 2) return 2;
  // With another own_pid it finds no perf map, and has only the assemblies to go by.
  auto watcher = tracelens::symbols::watch_runtime({.pid = std::stoll(arguments[1]), .own_pid = 0});
  watcher->module_seen("libcoreclr.so");
  for (uint64_t address = 0; std::cin >> std::hex >> address;) {
    auto symbol = watcher->resolve(address).value_or(tracelens::symbols::Symbol{});
    std::cout << symbol.module << '\t' << symbol.function << '\n';
  }
}
