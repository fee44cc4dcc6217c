// One spelling for a managed method, whichever tier compiled it and wherever its name was found.
#pragma once

#include <string>
#include <string_view>

namespace tracelens::jit::dotnet {

// "Namespace.Type.Method" for a type as the runtime writes it ("Shop.Cache`1+Entry[System.String]") and a method.
// Type arguments are dropped, and what the C# compiler generated is named after the method that it came from.
std::string source_name(std::string_view type, std::string_view method);

struct CompiledMethod {
  std::string function;
  std::string assembly;  // Empty for a stub that belongs to none.
  bool is_stub = false;  // The runtime made it: it is in no one's source.
};

// Reads an entry of the perf map, such as "instance void [Shop] Shop.Cart::Add(int32)[OptimizedTier1]".
CompiledMethod parse_compiled_method(std::string_view entry);

}  // namespace tracelens::jit::dotnet
