#include "collector/symbols/dotnet/method_names.h"

#include <algorithm>

namespace tracelens::jit::dotnet {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr int kDeepestGeneratedName = 16;

// The C# compiler calls what it generates "<Source>kind".
struct Generated {
  std::string_view source;
  std::string_view kind;  // Empty if the name is an ordinary one.
};

Generated split_generated(std::string_view name) {
  if (!name.starts_with('<')) return {};
  int open = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '<') ++open;
    if (name[i] == '>' && --open == 0) return {name.substr(1, i - 1), name.substr(i + 1)};
  }
  return {};
}

std::string plain_method(std::string_view name, int depth = 0) {
  auto [source, kind] = split_generated(name);
  if (source.empty() || kind.empty() || depth == kDeepestGeneratedName) return std::string(name);
  std::string outer = plain_method(source, depth + 1);
  if (kind == "$") return outer;  // Top-level statements.
  if (kind.starts_with("b__")) return outer.append(".{lambda#").append(kind.substr(kind.rfind('_') + 1)).append("}");
  if (kind.starts_with("g__")) return outer.append(".").append(kind.substr(3, kind.find('|') - 3));
  return std::string(name);
}

// A name can hold parentheses too, as in F#. So the list is found from its end, which only the tier follows.
std::string_view without_parameters(std::string_view method) {
  int open = 0;
  for (size_t at = method.rfind(')'); at != kNowhere; --at) {
    open += static_cast<int>(method[at] == ')') - static_cast<int>(method[at] == '(');
    if (open == 0) return method.substr(0, at);
  }
  return method.substr(0, method.find('('));
}

std::string_view without_arity(std::string_view type) { return type.substr(0, type.find('`')); }

}  // namespace

std::string source_name(std::string_view type, std::string_view method) {
  // A list of type arguments ends the name. "[]" can also be inside that of a state machine.
  for (size_t open = type.find('['); type.ends_with(']') && open != kNowhere; open = type.find('[', open + 1)) {
    std::string_view before = type.substr(0, open);
    if (std::ranges::count(before, '<') == std::ranges::count(before, '>')) type = before;
  }
  std::string name;
  while (!type.empty()) {
    std::string_view part = type.substr(0, type.find('+'));
    type.remove_prefix(std::min(part.size() + 1, type.size()));
    auto [source, kind] = split_generated(part);
    if (source.empty() && kind.starts_with('c')) continue;  // It only holds lambdas and what they capture.
    if (!source.empty() && kind.starts_with('d')) {
      // The state machine of an async method or an iterator. A type's name has dashes where the method's had dots.
      std::string origin(source);
      std::ranges::replace(origin, '-', '.');
      name += plain_method(origin);
      if (type.empty() && method == "MoveNext") return name;
    } else {
      name += without_arity(part);
    }
    name += '.';
  }
  return name + plain_method(method);
}

CompiledMethod parse_compiled_method(std::string_view entry) {
  size_t separator = entry.find("::");
  size_t assembly_end = entry.rfind("] ", separator);
  size_t assembly_start = entry.rfind('[', assembly_end);
  if (separator == kNowhere || assembly_end == kNowhere || assembly_start == kNowhere) {
    return {.function = std::string(entry), .is_stub = true};
  }
  std::string_view type = entry.substr(assembly_end + 2, separator - assembly_end - 2);
  std::string_view method = without_parameters(entry.substr(separator + 2));
  bool dynamic = type == "dynamicClass" || type == "ILStubClass" || type == "(dynamicClass)";
  return {.function = dynamic ? std::string(method) : source_name(type, method),
          .assembly = std::string(entry.substr(assembly_start + 1, assembly_end - assembly_start - 1)),
          .is_stub = dynamic};
}

}  // namespace tracelens::jit::dotnet
