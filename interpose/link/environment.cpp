#include "interpose/link/environment.h"

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

#include "interpose/link/log.h"
#include "interpose/link/spare_stack.h"
#include "interpose/link/state.h"
#include "interpose/protocol/pid_namespace.h"
#include "interpose/protocol/program.h"

namespace tracelens {
namespace {

constexpr std::string_view kSessionPrefix = "TRACELENS_SESSION=";

char session_entry[128];
char first_session_entry[128];  // The one in the environment, if `attach` has since given another.
constinit std::atomic<char*> sandbox_entry = nullptr;

bool is_named(const char* entry, std::string_view name) {
  return strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=';
}

const char* find_value(char* const* entries, std::string_view name) {
  for (; entries != nullptr && *entries != nullptr; ++entries) {
    if (is_named(*entries, name)) return *entries + name.size() + 1;
  }
  return nullptr;
}

size_t length_of(const char* text) { return text != nullptr ? strlen(text) : 0; }

char* append(char* end, std::string_view text) {
  memcpy(end, text.data(), text.size());
  end[text.size()] = '\0';
  return end + text.size();
}

size_t count_entries(char* const* entries) {
  size_t count = 0;
  while (entries != nullptr && entries[count] != nullptr) ++count;
  return count;
}

template <class Visit>
void for_each_item(const char* list, const char* separators, Visit visit) {
  while (list != nullptr && *(list += strspn(list, separators)) != '\0') {
    const std::string_view item(list, strcspn(list, separators));
    visit(item);
    list += item.size();
  }
}

bool lists(const char* list, const char* separators, std::string_view wanted) {
  bool found = false;
  for_each_item(list, separators, [&](std::string_view item) { found |= item == wanted; });
  return found;
}

// LD_PRELOAD cannot hold a path with a space. Such a library goes by its bare name, with its folder on the search path.
bool goes_by_name(const char* library) { return strpbrk(library, protocol::kPreloadSeparators) != nullptr; }
std::string_view preload_name(const char* library) { return goes_by_name(library) ? base_name(library) : library; }
std::string_view search_folder(const char* library) { return {library, folder_of(library).size() - 1}; }

size_t preload_bytes(const char* library, const char* list) {
  return sizeof protocol::kPreloadVariable + length_of(library) + length_of(list) + 2;
}

// The variable with `library`, which may be null, in place of any of ours. Returns the end.
char* write_preload(char* end, const char* library, const char* list) {
  const char* const value = end = append(append(end, protocol::kPreloadVariable), "=");
  if (library != nullptr) end = append(end, preload_name(library));
  for_each_item(list, protocol::kPreloadSeparators, [&](std::string_view item) {
    if (!is_our_library(item)) end = append(append(end, end == value ? "" : ":"), item);
  });
  return end;
}

// Sets `session_entry`, to "off" on failure, so that descendants do not each try again and complain.
void start_collector() {
  snprintf(session_entry, sizeof session_entry, "%soff", kSessionPrefix.data());
  if (protocol::forks_into_other_pid_namespace())
    return complain("%s The program runs untraced.", protocol::kOtherPidNamespaceCause);
  static char program[PATH_MAX + sizeof TRACELENS_COMMAND_FROM_LIBRARY];
  snprintf(program, sizeof program, "%.*s%s", static_cast<int>(folder_of(own_library()).size()), own_library(),
           TRACELENS_COMMAND_FROM_LIBRARY);
  char pid[16];
  snprintf(pid, sizeof pid, "%d", inherited.pid);
  const char* name = platform::initial_arguments()[0];
  const char* arguments[] = {program, "collect", "--pid", pid, "--", name != nullptr ? name : "program", nullptr};

  // The program's library path and preloads are not meant for the collector.
  const char* environment[64] = {};
  size_t count = 0;
  for (char** entry = platform::current_environment(); *entry != nullptr && count < 63; ++entry) {
    for (const std::string_view prefix : {"TRACELENS_", "PATH=", "TMPDIR=", "TZ="}) {
      if (std::string_view(*entry).starts_with(prefix)) environment[count++] = *entry;
    }
  }

  static protocol::Greeting greeting;
  const int error = platform::start_collector(const_cast<char**>(arguments), const_cast<char**>(environment), greeting);
  if (error != 0) {
    complain("cannot start the collector %s: %s. The program runs untraced.", program, strerror(error));
  } else if (greeting.kind != protocol::Greeting::Kind::ready) {
    complain("%s The program runs untraced.", greeting.text);
  } else {
    snprintf(session_entry, sizeof session_entry, "%s%.100s", kSessionPrefix.data(), greeting.text);
  }
}

void append_to_environment(char* const* entries, const char* entry) {
  const size_t count = count_entries(entries);
  const std::string_view trailer = platform::words_after_environment();
  // Not the tracer's own memory: it is a root, since it points to what setenv has allocated.
  auto* copy = static_cast<char**>(platform::map_private((count + 2) * sizeof(char*) + trailer.size()));
  if (copy == nullptr) return;
  memcpy(copy, entries, count * sizeof(char*));
  copy[count] = const_cast<char*>(entry);
  memcpy(copy + count + 2, trailer.data(), trailer.size());
  platform::replace_environment(copy);
}

}  // namespace

bool find_collector(platform::CollectorAddress& address, char (&token)[protocol::kTokenLength]) {
  if (session_entry[0] == '\0') {
    find_libraries();
    const char* value = find_value(platform::current_environment(), protocol::kSessionVariable);
    if (value != nullptr && value[0] != '\0') {
      snprintf(session_entry, sizeof session_entry, "%s%s", kSessionPrefix.data(), value);
    } else {
      inherited.is_first = true;
      start_collector();
    }
  }
  char* field = session_entry + kSessionPrefix.size();
  address.pid = static_cast<int>(strtol(field, &field, 10));
  if (*field != ':') return false;
  address.uid = strtoul(field + 1, &field, 10);
  if (strlen(field) != protocol::kNameLength + protocol::kTokenLength + 2) return false;
  memcpy(address.name, field + 1, protocol::kNameLength);
  memcpy(token, field + protocol::kNameLength + 2, protocol::kTokenLength);
  return true;
}

void learn_sandbox() {
  const char* session = find_value(platform::current_environment(), protocol::kSessionVariable);
  platform::learn_inherited_sandbox(find_value(platform::current_environment(), protocol::kSandboxVariable),
                                    platform::leading_number(session));
  describe_sandbox_for_children();
}

void describe_sandbox_for_children() {
  constexpr size_t kPrefix = sizeof protocol::kSandboxVariable;
  // What stands for a sandbox that forbids every call.
  static char forbids_all[] = "TRACELENS_SECCOMP=1:0600000000000080";
  const size_t length = platform::describe_sandbox(nullptr, 0);
  if (length == 0) return;
  // Never unmapped, as another thread may be starting a program with it.
  auto* entry = static_cast<char*>(platform::map_private(kPrefix + length));
  const bool is_written =
      entry != nullptr &&
      platform::describe_sandbox(append(append(entry, protocol::kSandboxVariable), "="), length) <= length;
  sandbox_entry = is_written ? entry : forbids_all;
}

const char* session_name() { return inherited.collector.name; }

void use_session(const char* value, const char* library) {
  // A library that `attach` has loaded has no session yet, but an ancestor's may have left the variable behind.
  const char* own = session_entry[0] != '\0' ? session_entry + kSessionPrefix.size()
                                             : find_value(platform::current_environment(), protocol::kSessionVariable);
  if (first_session_entry[0] == '\0' && own != nullptr) {
    snprintf(first_session_entry, sizeof first_session_entry, "%s%.100s", kSessionPrefix.data(), own);
  }
  snprintf(session_entry, sizeof session_entry, "%s%.100s", kSessionPrefix.data(), value);
  set_own_library(library);
  inherited.is_first = false;
}

void stop_following_children() { set_own_library(""); }

void publish_session() {
  // Other threads have been using the environment, and `detach` could not take the variable out again.
  if (inherited.is_loaded_late) return;
  static bool is_published = false;
  if (!is_published && session_entry[0] != '\0') add_variable(session_entry);
  is_published = true;
}

void publish_sandbox() {
  if (const char* entry = sandbox_entry; entry != nullptr && !inherited.is_loaded_late) set_variable(entry);
}

void set_variable(const char* entry) {
  if (add_variable(entry)) return;
  const size_t prefix = strcspn(entry, "=") + 1;
  for (char** slot = platform::current_environment(); *slot != nullptr; ++slot) {
    if (strncmp(*slot, entry, prefix) == 0) *slot = const_cast<char*>(entry);
  }
}

bool add_variable(const char* entry) {
  char* const* entries = platform::current_environment();
  if (find_value(entries, {entry, strcspn(entry, "=")}) != nullptr) return false;
  append_to_environment(entries, entry);
  return true;
}

void suit_environment_to(const Program& program) {
  if (session_entry[0] == '\0') return;
  const platform::ErrnoKeeper keeper;
  const char* library = library_for(program);
  if (library == own_library()) return;
  for (char** entry = platform::current_environment(); *entry != nullptr; ++entry) {
    if (!is_named(*entry, protocol::kPreloadVariable)) continue;
    const char* list = *entry + sizeof protocol::kPreloadVariable;
    bool has_own = false;
    for_each_item(list, protocol::kPreloadSeparators, [&](std::string_view item) {
      has_own |= is_our_library(item) && (library == nullptr || base_name(item) != base_name(library));
    });
    auto* text = has_own ? static_cast<char*>(platform::map_private(preload_bytes(library, list))) : nullptr;
    if (text == nullptr) continue;
    write_preload(text, library, list);
    __atomic_store_n(entry, text, __ATOMIC_RELEASE);
  }
}

ChildEnvironment::ChildEnvironment(char* const* entries, const Program& program) : entries_(entries) {
  if (session_entry[0] == '\0') return;
  // The kernel answers a bad pointer with EFAULT, and so must we.
  if (platform::is_unmapped(entries)) return;
  const platform::ErrnoKeeper keeper;
  count_ = count_entries(entries);
  const char* value = find_value(entries, protocol::kSessionVariable);
  if (value != nullptr && strcmp(value - kSessionPrefix.size(), first_session_entry) == 0) value = nullptr;
  needs_session_ = value == nullptr && own_library()[0] != '\0';
  if (char* entry = sandbox_entry) {
    const char* described = find_value(entries, protocol::kSandboxVariable);
    if (described == nullptr || strcmp(described, entry + sizeof protocol::kSandboxVariable) != 0) sandbox_ = entry;
  }
  // Another session is a tracer that the program runs itself.
  if (value != nullptr && strcmp(value, session_entry + kSessionPrefix.size()) != 0) return;

  // After `detach`, nothing of ours is passed on.
  drops_session_ = own_library()[0] == '\0' && find_value(entries, protocol::kSessionVariable) != nullptr;
  on_spare_stack([&] { library_ = library_for(program); });
  preload_ = find_value(entries, protocol::kPreloadVariable);
  needs_preload_ = library_ != nullptr && !lists(preload_, protocol::kPreloadSeparators, preload_name(library_));
  for_each_item(preload_, protocol::kPreloadSeparators, [&](std::string_view item) {
    needs_preload_ |= is_our_library(item) && (library_ == nullptr || item != preload_name(library_));
  });
  search_ = find_value(entries, protocol::kSearchVariable);
  needs_search_ = library_ != nullptr && goes_by_name(library_) && !lists(search_, ":", search_folder(library_));
}

bool ChildEnvironment::is_ours(const char* entry) {
  return is_named(entry, protocol::kSessionVariable) || is_named(entry, protocol::kPreloadVariable) ||
         is_named(entry, protocol::kSearchVariable) || is_named(entry, protocol::kSandboxVariable);
}

size_t ChildEnvironment::bytes() const {
  if (is_ready()) return 1;
  return (count_ + kMoreEntries) * sizeof(char*) + preload_bytes(library_, preload_) +
         (needs_search_ ? sizeof protocol::kSearchVariable + length_of(search_) + length_of(library_) + 2 : 0);
}

char* const* ChildEnvironment::build(void* room) const {
  if (is_ready()) return entries_;
  auto* entries = static_cast<char**>(room);
  size_t count = 0;
  for (char* entry : std::span(entries_, count_)) {
    const bool is_replaced = (needs_preload_ && is_named(entry, protocol::kPreloadVariable)) ||
                             (needs_search_ && is_named(entry, protocol::kSearchVariable)) ||
                             ((needs_session_ || drops_session_) && is_named(entry, protocol::kSessionVariable)) ||
                             (sandbox_ != nullptr && is_named(entry, protocol::kSandboxVariable));
    if (!is_replaced) entries[count++] = entry;
  }
  if (needs_session_) entries[count++] = session_entry;
  if (sandbox_ != nullptr) entries[count++] = sandbox_;
  char* text = reinterpret_cast<char*>(entries + count_ + kMoreEntries);
  if (needs_preload_) {
    char* const end = write_preload(text, library_, preload_);
    if (end != text + sizeof protocol::kPreloadVariable || !drops_session_) entries[count++] = text;
    text = end + 1;
  }
  if (needs_search_) {
    entries[count++] = text;
    text = append(append(text, protocol::kSearchVariable), "=");
    if (length_of(search_) > 0) text = append(append(text, search_), ":");
    append(text, search_folder(library_));
  }
  entries[count] = nullptr;
  return entries;
}

size_t join_words(char* const* words, char* text, size_t capacity) {
  size_t length = 0;
  for (; words != nullptr && *words != nullptr && length < capacity; ++words) {
    const size_t letters = strnlen(*words, capacity - length - 1);
    memcpy(text + length, *words, letters);
    text[length + letters] = '\0';
    length += letters + 1;
  }
  return length;
}

}  // namespace tracelens
