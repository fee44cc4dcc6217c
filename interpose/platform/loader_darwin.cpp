// dyld's own list is behind a lock, so its notices are kept in one that any hook can read.
#include "interpose/platform/loader_darwin.h"

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <mach-o/loader.h>

#include <atomic>
#include <cstring>
#include <span>

#include "interpose/platform/loader.h"

namespace tracelens::platform {
namespace {

struct Image {
  std::atomic<bool> is_loaded;
  Module module;
};

constexpr size_t kMaxImages = 8192;
Image images[kMaxImages];
std::atomic<size_t> used;
const char* program_path = "";

template <class Command>
const Command* find_command(const void* image, uint32_t type, bool (*accept)(const Command&)) {
  const auto* header = static_cast<const mach_header_64*>(image);
  const auto* at = reinterpret_cast<const char*>(header + 1);
  for (uint32_t number = 0; number < header->ncmds; ++number) {
    const auto* command = reinterpret_cast<const Command*>(at);
    if (command->cmd == type && accept(*command)) return command;
    at += command->cmdsize;
  }
  return nullptr;
}

// A module is its code alone: in the shared cache its other segments lie far away, among other modules'.
// dyld makes these calls one at a time.
void add_image(const mach_header* header, intptr_t slide) {
  const auto* text = find_command<segment_command_64>(
      header, LC_SEGMENT_64, [](const segment_command_64& segment) { return strcmp(segment.segname, SEG_TEXT) == 0; });
  Dl_info info{};
  size_t number = 0;
  while (number < used && images[number].is_loaded) ++number;
  if (text == nullptr || number == kMaxImages || dladdr(header, &info) == 0) return;
  const bool is_program = header->filetype == MH_EXECUTE && program_path[0] == '\0';
  if (is_program) program_path = info.dli_fname;
  const auto start = reinterpret_cast<uintptr_t>(header);
  images[number].module = {header, uintptr_t(slide), start, start + text->vmsize, is_program ? "" : info.dli_fname};
  images[number].is_loaded = true;
  if (number == used) ++used;
}

void remove_image(const mach_header* header, intptr_t /*slide*/) {
  for (Image& image : std::span(images, used)) {
    if (image.module.handle == header) image.is_loaded = false;
  }
  if (on_unload != nullptr) on_unload(header);
}

std::span<const Image> known_images() {
  // First reached from the library's constructor. dyld then reports the images that it has loaded so far.
  if (static bool is_watching = false; !is_watching) {
    is_watching = true;
    _dyld_register_func_for_add_image(add_image);
    _dyld_register_func_for_remove_image(remove_image);
  }
  return {images, used};
}

}  // namespace

bool find_module(uintptr_t address, Module& module) {
  for (const Image& image : known_images()) {
    if (image.is_loaded && image.module.contains(address)) return module = image.module, true;
  }
  return false;
}

bool any_module(bool (*test)(const Module&, void* data), void* data) {
  for (const Image& image : known_images()) {
    if (image.is_loaded && test(image.module, data)) return true;
  }
  return false;
}

bool is_code(const Module& /*module*/, uintptr_t /*address*/) { return true; }

uintptr_t end_before_gap(const Module& module) { return module.end; }

std::string_view build_id(const Module& module) {
  const auto* command = find_command<uuid_command>(module.handle, LC_UUID, [](const uuid_command&) { return true; });
  if (command == nullptr) return {};
  return {reinterpret_cast<const char*>(command->uuid), sizeof command->uuid};
}

const char* executable_path() { return program_path; }

// dyld allocates for itself, and has no unwind tables to be read.
Module loader_module() { return {}; }

Module libc_module() {
  Module module;
  find_module(reinterpret_cast<uintptr_t>(&strdup), module);
  return module;
}

bool is_defined(const char* name) { return dlsym(RTLD_DEFAULT, name) != nullptr; }

// Two-level names keep a program's own malloc to the program, and the table reaches every other reference.
Definition find_symbol(const Module& /*module*/, const char* /*name*/) { return {}; }
void* redirect_definition(const Module& /*module*/, const char* /*name*/, const void* /*hook*/) { return nullptr; }
void redirect_definitions(const Module& /*module*/, std::span<const Redirection> /*redirections*/) {}
void redirect_references(const Redirection* /*redirections*/, size_t /*count*/) {}

}  // namespace tracelens::platform
