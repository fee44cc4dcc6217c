// The modules that the dynamic loader has mapped.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tracelens::platform {

struct Module {
  const void* handle = nullptr;  // The loader's own record of it, which it frees when it unloads the module.
  uintptr_t bias = 0;
  uintptr_t start = 0;
  uintptr_t end = 0;
  const char* path = "";  // Empty for the executable.
  const uint8_t* unwind_index = nullptr;

  bool contains(uintptr_t address) const { return address - start < end - start; }
};

// Takes no lock where the loader offers a way without one.
bool find_module(uintptr_t address, Module& module);
// Stops at the first module that passes the test.
bool any_module(bool (*test)(const Module&, void* data), void* data);
template <class Test>
bool any_module(Test test) {
  return any_module([](const Module& module, void* data) { return (*static_cast<Test*>(data))(module); }, &test);
}
template <class Visit>
void for_each_module(Visit visit) {
  any_module([&](const Module& module) { return visit(module), false; });
}
bool is_code(const Module& module, uintptr_t address);
// Where the first gap after its code starts, or else its end.
uintptr_t end_before_gap(const Module& module);
std::string_view build_id(const Module& module);

const char* executable_path();
Module loader_module();
Module libc_module();

bool is_defined(const char* name);
// What dlsym would find in this one module. Null if there is none.
void* exported_function(const Module& module, const char* name);

// The symbols that a module takes from others. Leaving out the strong ones saves reading their names.
void for_each_import(const Module& module, bool only_weak, void (*visit)(const char* name));
// The version of a symbol that a module asks for. Null if it does not import the symbol, and "" if any will do.
const char* imported_version(const Module& module, const char* name);
// The definition that is kept for old programs, or null.
void* older_function(const Module& module, const char* name);
// Binds one module's references to a symbol anew.
void rebind_import(const Module& module, const char* name, const void* to);

// The word that a module's calls of an imported function jump through. Null if there is none, or if those calls' stub
// stands for the function's address, as it can in an executable that is not position-independent.
uintptr_t* call_slot(const Module& module, const char* name);

// Makes lookups that find `name` in `module` yield `hook` (if not null). Returns what they yielded before, or null.
void* redirect_definition(const Module& module, const char* name, const void* hook);

// A function or a variable that a module exports. All zero if it does not.
struct Definition {
  uintptr_t start = 0;
  uintptr_t bytes = 0;
};
Definition find_symbol(const Module& module, const char* name);
// False for a module that has only the older kind of hash table, in which none of these functions finds anything.
bool can_find_symbols(const Module& module);

struct Redirection {
  const void* from;
  const void* to;
  const char* name;
};
// As redirect_definition() for each, with one change of the pages' protection for all.
void redirect_definitions(const Module& module, std::span<const Redirection> redirections);
// Moves the references that loaded modules have bound already.
void redirect_references(const Redirection* redirections, size_t count);
void redirect_references(const Module& module, std::span<const Redirection> redirections);
// Only in modules that import one of these weakly.
void redirect_weak_references(std::span<const Redirection> redirections);
// Also where the module is read-only. It does nothing if the system forbids that.
void overwrite_word(const Module& module, uintptr_t* word, uintptr_t value);
// Moves the addresses that a module has stored in the memory that is read-only after its start.
void redirect_constants(const Module& module, std::span<const Redirection> redirections);

}  // namespace tracelens::platform
