// The hooks on __register_frame and its kin. libgcc's own search of those tables takes a lock and allocates, so the
// unwinder keeps an index of its own.
#include <array>
#include <utility>

#include "interpose/link/state.h"
#include "interpose/link/unwind_tables.h"

namespace tracelens {
namespace {

// What a function does with its first argument.
enum class Registering : uint8_t { one_table, list_of_tables, removal };

struct RegistryFunction {
  const char* name;
  Registering does;
};

constexpr RegistryFunction kRegistryFunctions[] = {
    {"__register_frame", Registering::one_table},
    {"__register_frame_info", Registering::one_table},
    {"__register_frame_info_bases", Registering::one_table},
    {"__register_frame_table", Registering::list_of_tables},
    {"__register_frame_info_table", Registering::list_of_tables},
    {"__register_frame_info_table_bases", Registering::list_of_tables},
    {"__deregister_frame", Registering::removal},
    {"__deregister_frame_info", Registering::removal},
    {"__deregister_frame_info_bases", Registering::removal},
};
constexpr size_t kRegistrySize = std::size(kRegistryFunctions);
constexpr size_t kMostUnwinders = 4;  // A process can have libgcc's, LLVM's, and a plug-in's own copies.

using RegistryCall = void*(const void*, void*, void*, void*);
constinit RegistryCall* registry_originals[kMostUnwinders][kRegistrySize]{};

[[gnu::noinline]] void note_registration(Registering does, const void* argument) {
  if (argument == nullptr) return;
  const platform::ErrnoKeeper keeper;
  const uint8_t* const one[] = {static_cast<const uint8_t*>(argument), nullptr};
  if (does == Registering::removal) return deregister_tables(argument);
  register_tables(argument, does == Registering::one_table ? one : static_cast<const uint8_t* const*>(argument));
}

template <size_t kNumber>
void* registry_hook(const void* table, void* object, void* text_base, void* data_base) {
  note_registration(kRegistryFunctions[kNumber % kRegistrySize].does, table);
  return registry_originals[kNumber / kRegistrySize][kNumber % kRegistrySize](table, object, text_base, data_base);
}

template <size_t... kNumbers>
constexpr auto make_registry_hooks(std::index_sequence<kNumbers...> /*unused*/) {
  return std::array<RegistryCall*, sizeof...(kNumbers)>{registry_hook<kNumbers>...};
}
constexpr auto kRegistryHooks = make_registry_hooks(std::make_index_sequence<kMostUnwinders * kRegistrySize>());

// The row of an unwinder that has been unloaded is free again.
size_t free_registry_row(const platform::Module& module) {
  size_t row = 0;
  for (platform::Module owner; row < kMostUnwinders; ++row) {
    const auto original = reinterpret_cast<uintptr_t>(registry_originals[row][0]);
    if (original == 0 || module.contains(original) || !platform::find_module(original, owner)) break;
  }
  return row;
}

}  // namespace

void watch_frame_registration(const platform::Module& module, bool may_be_bound) {
  const void* first = platform::redirect_definition(module, kRegistryFunctions[0].name, nullptr);
  if (first == nullptr || inherited.tracer.contains(reinterpret_cast<uintptr_t>(first))) return;
  const size_t row = free_registry_row(module);
  if (row == kMostUnwinders) return;
  platform::Redirection redirections[kRegistrySize];
  size_t count = 0;
  for (size_t number = 0; number < kRegistrySize; ++number) {
    const char* name = kRegistryFunctions[number].name;
    void* original = platform::redirect_definition(module, name, nullptr);
    if (original == nullptr) continue;
    registry_originals[row][number] = reinterpret_cast<RegistryCall*>(original);
    const auto* hook = reinterpret_cast<const void*>(kRegistryHooks[row * kRegistrySize + number]);
    redirections[count++] = {platform::redirect_definition(module, name, hook), hook, name};
  }
  if (may_be_bound) platform::redirect_references(redirections, count);
}

}  // namespace tracelens
