#include "cli/inject/target.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "collector/inspect/proc_files.h"
#include "interpose/protocol/attach.h"
#include "interpose/protocol/program.h"

namespace tracelens::inject {
namespace {

using inspect::field_of;
using inspect::number_of;
using inspect::take_number;
using inspect::take_until;

// glibc's pthread_mutex_t.
struct RecursiveMutex {
  static constexpr int32_t kRecursive = 1;

  int32_t state;
  uint32_t depth;
  int32_t owner;
  uint32_t users;
  int32_t kind;
  uint32_t unused[5];

  bool looks_like_one() const {
    return kind == kRecursive && state >= 0 && state <= 2 && std::ranges::count(unused, 0U) == std::ssize(unused);
  }
};

platform::ProcessView view_of(int64_t pid) {
  platform::ProcessView view{
      Descriptor(open(fmt::format("/proc/{}", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))};
  view.pid = pid;
  return view;
}

uint64_t auxiliary_value(const platform::ProcessView& view, uint64_t type) {
  for (const Elf64_auxv_t& entry : symbols::records<Elf64_auxv_t>(view.read("auxv"))) {
    if (entry.a_type == type) return entry.a_un.a_val;
  }
  return 0;
}

void refuse_unsuitable_state(int64_t pid, const std::string& status) {
  const std::string_view state = field_of(status, "State");
  if (const uint64_t group = number_of(status, "Tgid"); group != 0 && group != static_cast<uint64_t>(pid)) {
    throw refusal(pid, fmt::format("it is a thread. Give the id of its process, {}", group));
  }
  if (state.starts_with('Z') && number_of(status, "Threads") > 1) {
    throw refusal(pid, fmt::format("its first thread has ended. Next time, {}", kStartItWaiting));
  }
  if (state.empty() || state.starts_with('Z')) throw refusal(pid, "it has ended. Give the id of a running program");
  if (field_of(status, "VmSize").empty())
    throw refusal(pid, "it is exiting, or is a kernel thread. Give the id of a running program");
  if (number_of(status, "TracerPid") != 0) throw refusal_by_kernel(pid, status);
  if (state.starts_with('T')) throw refusal(pid, "it is suspended. Send it SIGCONT first");
  if (field_of(status, "x86_Thread_features").find("shstk") != std::string_view::npos) {
    throw refusal(pid, fmt::format("it runs with a shadow stack. Next time, {}", kStartItWaiting));
  }
}

Descriptor open_memory(const platform::ProcessView& view) {
  constexpr int kMostWaits = 1000;
  std::string status = view.read("status");
  for (int waits = 0; waits < kMostWaits && is_held_by_tracelens(status); ++waits) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    status = view.read("status");
  }
  refuse_unsuitable_state(view.pid, status);
  // The kernel makes the same checks for this as for ptrace.
  Descriptor file(openat(view.folder.get(), "mem", O_RDONLY | O_CLOEXEC));
  if (!file) throw refusal_by_kernel(view.pid, status);
  return file;
}

}  // namespace

UserError refusal(int64_t pid, std::string_view why) {
  return UserError{fmt::format("cannot attach to process {}: {}.", pid, why)};
}

bool is_held_by_tracelens(const std::string& status) {
  const auto tracer = static_cast<int64_t>(number_of(status, "TracerPid"));
  if (tracer == 0) return field_of(status, "State").starts_with('t');
  const std::string name = view_of(tracer).read("comm");
  return name.empty() || name == view_of(getpid()).read("comm");
}

UserError refusal_by_kernel(int64_t pid, const std::string& status) {
  constexpr int kMayTraceAny = 19;  // CAP_SYS_PTRACE
  if (const uint64_t tracer = number_of(status, "TracerPid"); tracer != 0) {
    const std::string name = std::string(field_of(view_of(static_cast<int64_t>(tracer)).read("status"), "Name"));
    return refusal(pid,
                   fmt::format("it is already being debugged, by process {} ({}). Detach that first", tracer, name));
  }
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  const bool is_capable = (number_of(view_of(getpid()).read("status"), "CapEff", 16) >> kMayTraceAny & 1) != 0;
  std::string why;
  if (scope >= 3) {
    why = "Yama forbids ptrace altogether (kernel.yama.ptrace_scope is 3). Next time, ";
  } else if (is_capable) {
    why = "a security module, a seccomp filter or a user namespace forbids ptrace. Lift that, or ";
  } else if (scope > 0 && number_of(status, "Uid") == geteuid()) {
    why = fmt::format("Yama forbids it (kernel.yama.ptrace_scope is {}). Use sudo, or set that to 0, or ", scope);
  } else if (geteuid() == 0) {
    why = "that needs CAP_SYS_PTRACE. Attach from the host, or give the container that capability, or ";
  } else {
    why = "it is another user's or has changed its privileges, which needs CAP_SYS_PTRACE. Use sudo, or ";
  }
  return refusal(pid, why + kStartItWaiting);
}

void Target::check_access(int64_t pid) { open_memory(view_of(pid)); }

Target::Target(int64_t pid) : pid(pid), view(view_of(pid)), memory(open_memory(view)) {
  const std::string executable = fmt::format("/proc/{}/exe", pid);
  if (protocol::kind_of_program(AT_FDCWD, executable.c_str()) == protocol::ProgramKind::is_32_bit) {
    throw refusal(pid, "it is a 32-bit program. Trace a 64-bit build");
  }
  // A program that has only just been started has its loader, and nothing else yet.
  constexpr int kMostTries = 200;
  for (int tries = 1;; ++tries) {
    read_modules();
    assign_roles();
    const bool is_static =
        !modules_.empty() && auxiliary_value(view, AT_BASE) == 0 && auxiliary_value(view, AT_PHDR) != 0;
    if (first_with(Role::libc) != nullptr || is_static || tries == kMostTries) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    memory = RemoteMemory(open_memory(view));
  }
  refuse_unsuitable_program();
  is_musl = libc_function("gnu_get_libc_version") == 0;
  if (const Module* tracer = first_with(Role::tracer))
    library_entry = tracer->address_of(memory, protocol::kAttachEntry);
  entry_point = auxiliary_value(view, AT_ENTRY);
  if (!is_musl) find_loader_locks();
  // Nearly every stack passes through these two, and no thread should stand still while their tables are read.
  first_with(Role::libc)->load_rules(pid);
  if (const Module* program = module_at(auxiliary_value(view, AT_PHDR))) program->load_rules(pid);
}

void Target::read_modules() {
  modules_.clear();
  std::vector<inspect::Span> executable;
  const std::string maps = view.read("maps");
  for (std::string_view rest = maps; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    std::string_view start = take_until(line, '-');
    const inspect::Span span{take_number(start, 16), take_number(line, 16)};
    take_until(line, ' ');
    const std::string_view access = take_until(line, ' ');
    const uint64_t offset = take_number(line, 16);
    const std::string_view name = line.substr(std::min(line.find_first_of("/["), line.size()));
    if (access.find('x') != std::string_view::npos) executable.push_back(span);
    // Reading a device's memory can have effects.
    const bool may_be_module =
        name == "[vdso]" ||
        (name.starts_with('/') && (!name.starts_with("/dev/") || name.find(".so") != std::string_view::npos));
    if (offset != 0 || !may_be_module || !access.starts_with('r') || !access.ends_with('p')) continue;
    if (auto module = RemoteModule::read(memory, span, std::string(name))) modules_.push_back({std::move(*module)});
  }
  // A program may map a library's file as data.
  const inspect::SpanSet code(std::move(executable));
  std::erase_if(modules_, [&](const Module& module) { return !code.contains(module.code().start); });
}

void Target::assign_roles() {
  for (Module& module : modules_) {
    const auto exports = [&](std::string_view name) { return module.find(memory, name).has_value(); };
    if (module.path() == "[vdso]") {
      module.role = Role::vdso;
    } else if (exports("_rtld_global")) {
      module.role = Role::loader;
    } else if (!exports("malloc")) {
      // Before glibc 2.34, these two are parts of it.
      if (exports("__pthread_initialize_minimal") || (exports("dlopen") && exports("dlvsym"))) module.role = Role::libc;
    } else if (exports(protocol::kAttachEntry)) {
      module.role = Role::tracer;
    } else {
      module.role = exports("__libc_start_main") && exports("getpagesize") ? Role::libc : Role::allocator;
    }
  }
  // dlmopen loads further copies of libc. The program's own is the one that was mapped next to the loader.
  if (const Module* loader = first_with(Role::loader)) {
    const auto distance = [base = loader->start()](const Module& module) {
      return std::max(base, module.start()) - std::min(base, module.start());
    };
    std::ranges::sort(modules_, {}, distance);
  }
}

void Target::refuse_unsuitable_program() const {
  const Module* program = module_at(auxiliary_value(view, AT_PHDR));
  if (first_with(Role::libc) == nullptr) {
    throw refusal(pid, "it is statically linked, so it cannot load a library. Link it dynamically");
  }
  for (const Module& module : modules_) {
    if (module.role != Role::allocator) continue;
    const auto exports = [&](const char* name) { return module.find(memory, name).has_value(); };
    if (std::ranges::any_of(std::array{"__asan_init", "__tsan_init", "__msan_init", "__lsan_init"}, exports)) {
      throw refusal(pid, "it was built with a sanitizer, which must own the heap. Trace a build without -fsanitize");
    }
    if (exports("__asan_default_options") && exports("getpid")) {
      throw refusal(pid, "it has an older libtrace.so loaded. Use the tracelens that started it");
    }
    if (&module == program) {
      throw refusal(pid,
                    "an allocator is linked into it, whose code cannot be hooked while it runs. Start it with "
                    "`tracelens run`");
    }
  }
}

// They are neighbours in a structure whose layout differs between releases, and the one that dlopen holds is the first.
void Target::find_loader_locks() {
  const Module* loader = first_with(Role::loader);
  const inspect::Span span = loader != nullptr ? *loader->find(memory, "_rtld_global") : inspect::Span{};
  std::string bytes(span.bytes(), '\0');
  memory.read(span.start, bytes.data(), bytes.size());
  const auto is_lock = [&](size_t offset) {
    RecursiveMutex mutex{};
    if (offset + sizeof mutex <= bytes.size()) std::memcpy(&mutex, &bytes[offset], sizeof mutex);
    return mutex.looks_like_one();
  };
  size_t offset = 0;
  while (offset < bytes.size() && !(is_lock(offset) && is_lock(offset + sizeof(RecursiveMutex)))) offset += 8;
  for (; is_lock(offset); offset += sizeof(RecursiveMutex)) loader_locks_.push_back(span.start + offset);
  if (loader_locks_.empty()) {
    throw refusal(pid, fmt::format("the lock of its dynamic loader was not found. Next time, {}", kStartItWaiting));
  }
  loader_lock = loader_locks_.front();
}

std::vector<int64_t> Target::holders_of_loader() const {
  std::vector<int64_t> holders;
  for (const uint64_t address : loader_locks_) {
    if (const auto lock = memory.read<RecursiveMutex>(address); lock.depth != 0) holders.push_back(lock.owner);
  }
  return holders;
}

const Target::Module* Target::first_with(Role role) const {
  const auto found = std::ranges::find(modules_, role, &Module::role);
  return found != modules_.end() ? &*found : nullptr;
}

const Target::Module* Target::module_at(uint64_t address) const {
  const auto found = std::ranges::find_if(modules_, [&](const Module& module) { return module.contains(address); });
  return found != modules_.end() ? &*found : nullptr;
}

uint64_t Target::libc_function(std::string_view name) const {
  for (const Module& module : modules_) {
    if (module.role != Role::libc) continue;
    if (const uint64_t address = module.address_of(memory, name)) return address;
  }
  return 0;
}

bool Target::is_same_image() const { return memory.read<uint8_t>(first_with(Role::libc)->start()) == ELFMAG0; }

uint64_t find_room_for_code(const Target& target, size_t bytes) {
  const Target::Module* executable = target.module_at(auxiliary_value(target.view, AT_PHDR));
  const Target::Module* best = nullptr;
  // Best is a module that is never unloaded.
  const auto rank = [&](const Target::Module& module) {
    return module.role == Target::Role::program && &module != executable ? 1 : 0;
  };
  for (const Target::Module& module : target.modules_) {
    const bool is_suitable = module.role != Target::Role::vdso;
    if (is_suitable && module.padding().bytes() >= bytes && (best == nullptr || rank(module) < rank(*best)))
      best = &module;
  }
  if (best != nullptr) return best->padding().start;
  throw refusal(target.pid, fmt::format("its modules have no room for the code that loads the library. Next time, {}",
                                        kStartItWaiting));
}

}  // namespace tracelens::inject
