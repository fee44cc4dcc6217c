// A profile in memory. docs/profile-format.md describes the same thing as a file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collector/profile/churn.h"
#include "collector/profile/figures.h"
#include "collector/profile/notices.h"

namespace tracelens::profile {

inline constexpr int kFormatVersion = 1;

enum class StringId : uint32_t { empty = 0 };  // Index into Profile::strings, whose first entry is "".
enum class FrameId : uint32_t { none = 0 };    // Index into Profile::frames, whose first entry is a blank.
enum class StackId : uint32_t { empty = 0 };   // Index into Profile::nodes, whose first entry is the root.

template <class Id>
constexpr uint32_t index(Id id) {
  return static_cast<uint32_t>(id);
}

// Whose code a frame is. The application is the executable, or its own assemblies. The runtime is libc, the C++
// library, the loader and a virtual machine with its framework.
enum class Origin : uint8_t { application, library, runtime };

// An executable or a library that some process loaded. Two builds at one path are two modules.
struct Module {
  std::string path;
  std::string build_id;  // In hexadecimal. On macOS, the UUID. Empty if it has none.
  Origin origin = Origin::library;
  std::string names;       // What its frames were named from: see name_sources.h. Empty if it has no frames.
  std::string trouble;     // Why debug information that it has could not be read. A notice repeats it.
  std::string started_as;  // A link of another name through which it was started. Its frames have that as `module`.
};

struct Frame {
  StringId function{};  // Demangled; "module+0xoffset" or "0xaddress" where there is no name.
  StringId module{};    // A path, or the name of an assembly.
  StringId file{};
  uint32_t line = 0;
  FrameId inlined_into{};  // The frame at the same address that this one is inlined into. Always an earlier one.
  Origin origin = Origin::library;
  bool managed = false;   // Compiled for a virtual machine.
  bool inferred = false;  // Left the stack by a tail call, and was worked out afterwards.
  // Index into Profile::modules. None for generated code, for markers and in older profiles.
  std::optional<uint32_t> module_index;
  uint64_t offset = 0;  // In the call instruction, at the address that the module's own file gives it.
};

// Frames that stand for no code: the outermost of a stack that is not whole, and the innermost of a folded one.
inline constexpr const char* kCutFrame = "[stack cut]";
inline constexpr const char* kFoldedFrame = "[folded callees]";

// One return address in the tree of stacks that all processes share. A stack is named by its innermost node.
// Different nodes can read the same: two calls on one line, two tiers of one method.
struct Node {
  StackId parent{};  // Always an earlier node.
  FrameId frame{};
};

struct SiteKey {
  StringId function{};  // The interposed function.
  StackId stack{};
  uint32_t thread = 0;  // Index into Process::threads: the thread that made the call.
};

struct HeapSite {
  SiteKey key;
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t peak_bytes = 0;  // Held at the moment of the process's peak.
  uint64_t unfreed_blocks = 0;
  uint64_t unfreed_bytes = 0;
  uint64_t temporary = 0;
};

// There can be millions, and a checkpoint copies them all, so they are held column by column.
struct HeapSites {
  std::vector<StringId> function;
  std::vector<StackId> stack;
  std::vector<uint32_t> thread;
  Figures count, bytes, peak_bytes, unfreed_blocks, unfreed_bytes, temporary;

  size_t size() const { return stack.size(); }
  bool empty() const { return stack.empty(); }
  SiteKey key(size_t row) const { return {function[row], stack[row], thread[row]}; }
  HeapSite operator[](size_t row) const {
    return {key(row), count[row], bytes[row], peak_bytes[row], unfreed_blocks[row], unfreed_bytes[row], temporary[row]};
  }

  void push_back(const HeapSite& site);
  void reserve(size_t rows);
  size_t memory() const;
};

struct Leak {
  uint32_t site = 0;  // Index into Process::heap_sites.
  uint64_t blocks = 0;
  uint64_t bytes = 0;
};

// A part of a site's Leak that is indirectly lost: only other lost blocks point to it. The rest of the Leak is direct.
// In a lost cycle that nothing else holds, one block is direct.
struct HeldLeak {
  uint32_t site = 0;  // Index into Process::heap_sites, like each of `holders`.
  uint64_t blocks = 0;
  uint64_t bytes = 0;
  std::vector<uint32_t> holders;  // The sites of the lost blocks that point to these blocks.
};

// A step on the way from a root to the blocks that it keeps alive. Each live block is the own block of one step.
struct Holder {
  std::optional<uint32_t> parent;  // An earlier row. None for a root.
  std::string kind;                // One of those in holder_kinds.h.
  std::string name;
  std::string type;    // Empty if unknown.
  uint64_t bytes = 0;  // Of its own blocks and those of all the steps below it.
  uint64_t blocks = 0;
  // Where most of its own bytes were allocated: the line, and one of the stacks through it.
  FrameId frame{};
  StackId stack{};
  // Only in Process::gc_holders, where `bytes` and `blocks` count objects: the native blocks that those keep alive.
  uint64_t native_bytes = 0;
  uint64_t native_blocks = 0;
  // Only just below a module's unnamed roots, for `symbolize`: the lowest and highest of the words that hold the step,
  // in the module's data or thread-local storage. On a stack, the instructions that those words' frames are at.
  std::optional<uint32_t> module_index;
  std::vector<uint64_t> offsets;
};

// The live objects of one type on a garbage-collected heap.
struct GcType {
  std::string name;
  uint64_t objects = 0;
  uint64_t bytes = 0;
};

// Something that a reader of the figures should know.
struct Notice {
  std::string code;  // For programs: see notices.h.
  std::string text;  // For people.

  bool operator==(const Notice&) const = default;
};

struct CallSite {
  SiteKey key;
  uint64_t count = 0;
  uint64_t total_ns = 0;
  uint64_t longest_ns = 0;
  uint64_t bytes = 0;                      // Read, written, sent or received.
  std::map<std::string, uint64_t> errors;  // Failures by name, such as "ENOENT".
};

// Memory that the program mapped itself. What its allocator mapped is not here: the heap's blocks stand for it.
struct MappingSite {
  SiteKey key;
  uint64_t count = 0;
  uint64_t bytes = 0;            // Ever mapped.
  uint64_t anonymous_bytes = 0;  // Still mapped and usable,
  uint64_t file_bytes = 0;       // likewise but backed by a file,
  uint64_t reserved_bytes = 0;   // and still mapped as PROT_NONE.
};

// The stacks that libc has mapped for threads and still has, also of threads that have ended.
struct ThreadStacks {
  // Index into Process::heap_sites: a block that pthread_create allocated with each, so its stack names the creator.
  std::optional<uint32_t> site;
  uint64_t count = 0;
  uint64_t mapped_bytes = 0;
  uint64_t resident_bytes = 0;
};

// Frees of pointers that were not live.
struct BadFree {
  SiteKey key;
  uint64_t count = 0;
  uint64_t first_address = 0;
};

struct OpenDescriptor {
  SiteKey key;
  int descriptor = 0;
  StringId target{};  // A path or an address, if the call named one.
};

// Allocations on a garbage-collected heap, estimated from the runtime's samples.
struct ManagedSite {
  StringId type{};
  StackId stack{};
  uint64_t samples = 0;
  uint64_t bytes = 0;
};

struct Thread {
  int64_t tid = 0;  // 0 in the one entry that stands for all threads past the limit.
  std::string name;
  // Allocations by size: entry i covers the sizes that need i bits, so 0, 1, 2-3, 4-7 and so on.
  std::vector<uint64_t> size_counts;
  std::vector<uint64_t> size_bytes;
};

// One bucket of a process's timeline. It lasts until the next one starts; stretches with no change have no bucket.
struct TimePoint {
  uint64_t time_ns = 0;      // Since the start of the profile, like every time in it.
  uint64_t heap_bytes = 0;   // The highest in the bucket,
  uint64_t rss_bytes = 0;    // likewise (0: not read),
  uint64_t gc_bytes = 0;     // likewise, for a garbage-collected heap.
  uint64_t allocations = 0;  // Made in the bucket.
};

// A moment that the program named with tracelens_mark.
struct Mark {
  uint64_t time_ns = 0;
  std::string label;
  uint64_t heap_bytes = 0;  // Live at that moment.
};

// What the largest sites held at one moment. A site that is not listed held no more than the smallest that is.
struct HeapSample {
  uint64_t time_ns = 0;
  uint64_t heap_bytes = 0;
  std::vector<uint32_t> sites;  // Indices into Process::heap_sites.
  std::vector<uint64_t> bytes;
};

// Resident memory at exit or at a snapshot. The five parts add up to the total.
struct RssSplit {
  uint64_t total_bytes = 0;
  uint64_t live_heap_bytes = 0;
  uint64_t retained_bytes = 0;  // Held by the allocator, but in no live block.
  uint64_t anonymous_bytes = 0;
  uint64_t file_bytes = 0;
  uint64_t tracer_bytes = 0;
  // The part of `retained_bytes` that lies in gaps of up to 1 MiB between live blocks. Absent in older profiles.
  std::optional<uint64_t> scattered_bytes;
  // Parts of `anonymous_bytes` in a .NET process. Each is absent if it is unknown.
  std::optional<uint64_t> gc_heap_bytes;      // With the room for new objects, and the GC's own tables.
  std::optional<uint64_t> jit_code_bytes;     // Compiled methods and stubs.
  std::optional<uint64_t> loader_heap_bytes;  // The runtime's records of types and methods.
};

struct Totals {
  uint64_t allocations = 0;
  uint64_t frees = 0;
  uint64_t bytes = 0;
  uint64_t peak_bytes = 0;
  uint64_t unfreed_blocks = 0;
  uint64_t unfreed_bytes = 0;
  uint64_t temporary = 0;
  uint64_t unmatched_frees = 0;
};

enum class Ending : uint8_t { running, exited, killed, exec, unknown };

// One program image: each exec starts another.
struct Process {
  int64_t pid = 0;
  int64_t parent_pid = 0;
  std::optional<uint32_t> parent;  // The earlier entry that forked or spawned this one, or became it by exec.
  std::vector<std::string> command;
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  uint64_t peak_ns = 0;
  Ending ending = Ending::running;
  int status = 0;        // The exit status, or the signal that killed it.
  std::string untraced;  // Why its allocations could not be seen. Empty if they could.
  Totals totals;
  std::vector<Thread> threads;
  HeapSites heap_sites;
  std::vector<Spread> spreads;
  std::vector<Resizes> resizes;
  std::optional<std::vector<Leak>> leaks;  // Absent where no scan could be trusted,
  std::string leaks_unknown;               // and then this says why,
  std::string leaks_unknown_code;          // as does this, with one of the codes in notices.h.
  std::vector<HeldLeak> held_leaks;
  // The blocks that count as direct only because each stands for a lost cycle. `holders` lists the sites of all the
  // blocks in that cycle: suppressing any of them covers the whole of it.
  std::vector<HeldLeak> cycle_leaks;
  bool tells_direct_leaks = false;   // False in older profiles, where it is unknown which leaks are held by others.
  bool is_partly_recorded = false;   // Recording was paused or delayed, so `leaks` covers only the recorded blocks.
  std::string suppressions;          // What the program's __lsan_default_suppressions returned.
  std::vector<Notice> hidden_heaps;  // Allocators that are not traced. Each text names one, and gives the cure.
  // Not in `leaks`, but held only by words that may be no pointers of the program's.
  uint64_t maybe_leaked_bytes = 0;
  uint64_t vector_end_bytes = 0;  // Of those, held by what may be a vector's end. The rest is held by old pointers.
  std::vector<Holder> holders;    // Only in a snapshot that was taken with --holders,
  std::optional<std::string> holders_unknown;  // and there this is present: empty, or why they could not be found.
  std::vector<GcType> gc_types;                // These two only in such a snapshot of a .NET process,
  std::vector<Holder> gc_holders;
  std::optional<std::string> gc_holders_unknown;  // and there this is present, like `holders_unknown`.
  std::vector<CallSite> call_sites;
  std::vector<MappingSite> mapping_sites;
  std::optional<std::vector<ThreadStacks>> thread_stacks;  // Absent where they were not looked for.
  std::vector<BadFree> bad_frees;
  std::vector<OpenDescriptor> open_descriptors;
  std::vector<ManagedSite> managed_sites;
  std::vector<TimePoint> timeline;
  std::vector<HeapSample> heap_samples;
  std::vector<Mark> marks;             // In order of time.
  std::vector<uint64_t> snapshots_ns;  // When the latest snapshots of it were taken, in order.
  std::optional<RssSplit> rss;
  std::optional<uint64_t> waited_ns;       // For the collector to make room in a ring, by all threads together.
  std::optional<uint64_t> peak_rss_bytes;  // The kernel's high-water mark.
};

// Strings are the traced program's bytes: they need not be UTF-8, and may hold markup or terminal escapes.
struct Profile {
  std::string host;
  int64_t start_unix_ms = 0;
  bool complete = false;  // False in a checkpoint, and when tracing stopped before the program did.
  bool snapshot = false;
  uint64_t sample_bytes = 0;  // The mean gap between samples, which makes heap figures estimates. 0: exact.
  uint64_t lost_events = 0;
  std::vector<Notice> notices;
  std::vector<Module> modules;
  std::vector<std::string> strings{""};
  std::vector<Frame> frames{Frame{}};
  std::vector<Node> nodes{Node{}};
  std::vector<Process> processes;  // In order of start.

  const std::string& operator[](StringId id) const { return strings[index(id)]; }
  const Frame& operator[](FrameId id) const { return frames[index(id)]; }
  const Node& operator[](StackId id) const { return nodes[index(id)]; }
};

}  // namespace tracelens::profile
