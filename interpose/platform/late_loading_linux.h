// The loader's tables in a running program, where other threads load and unload modules.
#pragma once

#include <span>

#include "interpose/platform/late_loading.h"
#include "interpose/platform/loader.h"

namespace tracelens::platform {

// A copy of the list of modules, for a caller that keeps the loader from changing it. A child that is forked during
// dl_iterate_phdr can never load a library, so long work is not done in there.
class ModuleList {
 public:
  ModuleList();
  ModuleList(const ModuleList&) = delete;
  ~ModuleList();

  std::span<const Module> all() const;  // Empty if there is no memory.

 private:
  Module* modules_;
  size_t count_ = 0;
};

// From now on, next_definition() finds what a preloaded library would, and not what follows this one.
void look_up_as_if_preloaded(const ModuleList& modules);
// The module in which it finds this name, or null.
const Module* provider_of(const char* name);

// Takes the lock that glibc's dlopen holds, unless any thread is in the loader, this one included. Under musl, whose
// modules are listed only once they are complete and are never unloaded, `lock` is 0 and this always succeeds.
class LoaderIfIdle {
 public:
  explicit LoaderIfIdle(uintptr_t lock);
  LoaderIfIdle(const LoaderIfIdle&) = delete;
  ~LoaderIfIdle();

  explicit operator bool() const { return is_held_; }

 private:
  void* lock_;
  bool is_held_;
};

}  // namespace tracelens::platform
