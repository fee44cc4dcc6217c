#include "collector/symbols/jit/java_names.h"

#include <algorithm>
#include <array>
#include <span>

namespace tracelens::jit {
namespace {

constexpr auto kJavaPlatform =
    std::to_array<std::string_view>({"java.", "javax.", "jdk.", "sun.", "com.sun.", "kotlin.", "scala."});
// The map does not say which jar a class is from. These are where other people's native memory usually is.
constexpr auto kJavaLibraries = std::to_array<std::string_view>(
    {"io.netty.", "io.grpc.", "org.apache.", "org.eclipse.", "org.springframework.", "org.rocksdb.", "org.lwjgl.",
     "org.xerial.", "org.bytedeco.", "com.google.common.", "com.google.protobuf.", "com.fasterxml.", "kotlinx."});

bool is_in_package(std::string_view method, std::span<const std::string_view> packages) {
  return std::ranges::any_of(packages, [&](std::string_view package) { return method.starts_with(package); });
}

}  // namespace

symbols::Symbol java_symbol(std::string_view entry) {
  const size_t space = entry.find(' ');
  const std::string_view method = entry.substr(space + 1);
  // The rest is the virtual machine's own code, as in "StubRoutines (1)".
  const size_t parameters = method.find('(');
  const bool is_method = space != entry.npos && parameters != method.npos && method.find('.') < parameters;
  const profile::Origin origin = !is_method || is_in_package(method, kJavaPlatform) ? profile::Origin::runtime
                                 : is_in_package(method, kJavaLibraries)            ? profile::Origin::library
                                                                                    : profile::Origin::application;
  return {.function = std::string(is_method ? method : entry), .module = "[jit]", .origin = origin, .managed = true};
}

}  // namespace tracelens::jit
