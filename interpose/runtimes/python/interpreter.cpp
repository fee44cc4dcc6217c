#include "interpose/runtimes/python/interpreter.h"

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "interpose/protocol/patch.h"

namespace tracelens::python {

constinit Interpreter interpreter{};

namespace {

constexpr uint32_t kOldestMinor = 9;
constexpr uint32_t kNewestMinor = 15;
constexpr uint32_t kFirstSelfDescribing = 13;
constexpr char kUnknownLayout[] = "its structures are not laid out as in an ordinary build of that version";

// A thread's and a frame's fields, which stay where they are throughout a minor version.
// clang-format off
constexpr Offsets kFixedOffsets[] = {
    /* 3.9 */  {.thread_frame = 24, .frame_code = 32, .frame_previous = 24, .frame_position = 104},
    /* 3.10 */ {.thread_frame = 24, .thread_call = 48, .call_previous = 8,
                .frame_code = 32, .frame_previous = 24, .frame_position = 96},
    /* 3.11 */ {.thread_call = 56, .call_frame = 8, .call_previous = 16,
                .frame_code = 32, .frame_previous = 48, .frame_position = 56, .frame_entry = 68},
    /* 3.12 */ {.thread_call = 56, .call_frame = 0, .call_previous = 8,
                .frame_code = 0, .frame_previous = 8, .frame_position = 56, .frame_entry = 70},
};
// clang-format on

// Later versions start _PyRuntime with a table of their offsets. These are the numbers of its words.
struct DebugOffsetWords {
  uint8_t current_frame;
  uint8_t frame_previous;  // Then the code, the instruction, the locals, the owner, the stack and the bytecode's copy.
  uint8_t code_file;       // The instructions come eight later, and then the copies.
};
constexpr DebugOffsetWords kDebugOffsetWords[] = {{23, 29, 35}, {26, 32, 40}, {26, 40, 48}};
static_assert(std::size(kDebugOffsetWords) == kNewestMinor - kFirstSelfDescribing + 1);

// An executable that uses a library's variable may hold the copy that counts.
uintptr_t find_variable(const platform::Module& executable, const char* name) {
  const uintptr_t copy = executable.end != 0 ? platform::find_symbol(executable, name).start : 0;
  return copy != 0 ? copy : platform::find_symbol(interpreter.module, name).start;
}

// As PY_VERSION_HEX has it.
uint32_t read_version(const platform::Module& executable) {
  if (const uintptr_t version = find_variable(executable, "Py_Version")) return read<uint32_t>(version);
  char* rest = nullptr;
  const uint32_t major = strtoul(interpreter.function<const char*()>("Py_GetVersion")(), &rest, 10);
  const uint32_t minor = *rest == '.' ? strtoul(rest + 1, &rest, 10) : 0;
  const uint32_t patch = *rest == '.' ? strtoul(rest + 1, &rest, 10) : 0;
  const uint32_t level = *rest == 'a' || *rest == 'b' ? 0xa : 0xf;
  return major << 24 | minor << 16 | patch << 8 | level << 4;
}

bool is_text(uintptr_t address, const char* expected) {
  return interpreter.module.contains(address) && strcmp(reinterpret_cast<const char*>(address), expected) == 0;
}

// The type of code objects lists their attributes with each one's offset. 0 if this one is not there.
uint16_t offset_of_attribute(const char* name) {
  constexpr uintptr_t kMembersAfterType = 232;
  constexpr uintptr_t kMemberBytes = 40;
  constexpr uintptr_t kOffsetInMember = 16;
  for (uintptr_t member = read(interpreter.code_type + interpreter.offsets.object_type + kMembersAfterType);
       interpreter.module.contains(member) && read(member) != 0; member += kMemberBytes) {
    if (is_text(read(member), name)) return read<uint16_t>(member + kOffsetInMember);
  }
  return 0;
}

bool find_code_offsets() {
  Offsets& offsets = interpreter.offsets;
  const uint32_t minor = interpreter.minor;
  offsets.object_type = interpreter.is_free_threaded ? 24 : 8;
  // A type's pointer to its own type is followed by a length, its name and the size of its objects.
  const uintptr_t type = interpreter.code_type + offsets.object_type;
  if (read(type) != interpreter.type_type || !is_text(read(type + 16), "code")) return false;
  offsets.code_instructions = read<uint16_t>(type + 24);
  offsets.code_name = offset_of_attribute(minor >= 11 ? "co_qualname" : "co_name");
  offsets.code_file = offset_of_attribute("co_filename");
  offsets.code_first_line = offset_of_attribute("co_firstlineno");
  offsets.code_lines = offset_of_attribute(minor >= 10 ? "co_linetable" : "co_lnotab");
  if (minor >= 11) offsets.code_body = offsets.code_lines + (minor >= 14 ? 56 : 32 + (minor - 11) * 8);
  return offsets.code_name != 0 && offsets.code_file != 0 && offsets.code_first_line != 0 && offsets.code_lines != 0 &&
         offsets.code_body < offsets.code_instructions;
}

bool use_fixed_offsets() {
  interpreter.is_free_threaded = false;
  interpreter.offsets = kFixedOffsets[interpreter.minor - kOldestMinor];
  interpreter.finalizing = interpreter.runtime + (interpreter.minor < 11 ? 16 : 24);
  // Forks such as Cinder, Pyston and Stackless have other code objects, and other frames too.
  constexpr uint16_t kCodeBytes[] = {176, 176, 184, 192};
  return find_code_offsets() && interpreter.offsets.code_instructions == kCodeBytes[interpreter.minor - kOldestMinor];
}

bool use_debug_offsets(uint32_t version) {
  constexpr uintptr_t kLargestOffset = 1024;
  const auto word = [](uintptr_t number) { return read(interpreter.runtime + number * sizeof number); };
  if (memcmp(reinterpret_cast<const void*>(interpreter.runtime), "xdebugpy", 8) != 0 || word(1) != version)
    return false;
  const DebugOffsetWords& words = kDebugOffsetWords[interpreter.minor - kFirstSelfDescribing];
  interpreter.is_free_threaded = word(2) != 0;
  interpreter.finalizing = interpreter.runtime + word(4);
  Offsets& offsets = interpreter.offsets;
  offsets = {};
  offsets.thread_frame = word(words.current_frame);
  offsets.frame_previous = word(words.frame_previous);
  offsets.frame_code = word(words.frame_previous + 1);
  offsets.frame_position = word(words.frame_previous + 2);
  offsets.frame_entry = word(words.frame_previous + 4);
  if (interpreter.is_free_threaded && interpreter.minor >= 14) {
    offsets.frame_copy = word(words.frame_previous + 6);
    offsets.code_copies = word(words.code_file + 9);
  }
  // If the table itself has another form, it disagrees with what the type says.
  return find_code_offsets() && word(words.code_file) == offsets.code_file &&
         word(words.code_file + 8) == offsets.code_instructions && word(4) < word(3) && offsets.frame_code == 0 &&
         offsets.frame_previous == sizeof(void*) && offsets.thread_frame != 0 && offsets.thread_frame < kLargestOffset;
}

bool holds_interpreter_alone(const platform::Module& module) {
  std::string_view name = module.path[0] == '\0' ? platform::executable_path() : module.path;
  name.remove_prefix(name.rfind('/') + 1);
  return name.starts_with("python") || name.starts_with("libpython") || name.starts_with("platform-python");
}

}  // namespace

bool is_interpreter(const platform::Module& module) {
  return platform::redirect_definition(module, "Py_GetVersion", nullptr) != nullptr &&
         platform::find_symbol(module, "PyCode_Type").start != 0;
}

const char* study_interpreter(const platform::Module& executable) {
  const uint32_t version = read_version(executable);
  interpreter.minor = version >> 16 & 0xff;
  constexpr uint32_t kReleaseCandidate = 0xc;
  const bool is_released = (version >> 4 & 0xf) >= kReleaseCandidate;
  if (version >> 24 != 3 || interpreter.minor < kOldestMinor || interpreter.minor > kNewestMinor || !is_released) {
    static char reason[96];
    snprintf(reason, sizeof reason, "its version is %u.%u%s, and only the releases from 3.%u to 3.%u are known",
             version >> 24, interpreter.minor, is_released ? "" : " alpha or beta", kOldestMinor, kNewestMinor);
    return reason;
  }
  interpreter.is_folded = holds_interpreter_alone(interpreter.module);
  interpreter.runtime = find_variable(executable, "_PyRuntime");
  for (const char* name : protocol::kTracemallocVariables) {
    interpreter.tracemalloc = find_variable(executable, name);
    if (interpreter.tracemalloc != 0) break;
  }
  interpreter.code_type = find_variable(executable, "PyCode_Type");
  interpreter.type_type = find_variable(executable, "PyType_Type");
  interpreter.evaluation_loop = platform::find_symbol(interpreter.module, "_PyEval_EvalFrameDefault");
  interpreter.state_of_this_thread = interpreter.function<uintptr_t()>("PyGILState_GetThisThreadState");
  interpreter.is_initialized = interpreter.function<int()>("Py_IsInitialized");
  interpreter.allocator_name = interpreter.function<const char*()>("_PyMem_GetCurrentAllocatorName");
  if (interpreter.runtime == 0 || interpreter.state_of_this_thread == nullptr ||
      interpreter.is_initialized == nullptr || interpreter.allocator_name == nullptr) {
    return kUnknownLayout;
  }
  const bool is_known = interpreter.minor < kFirstSelfDescribing ? use_fixed_offsets() : use_debug_offsets(version);
  return is_known ? nullptr : kUnknownLayout;
}

}  // namespace tracelens::python
