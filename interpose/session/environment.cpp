#include "interpose/session/environment.h"

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "interpose/session/log.h"
#include "interpose/session/state.h"

namespace tracelens {
namespace {

constexpr std::string_view kSessionPrefix = "TRACELENS_SESSION=";
constexpr std::string_view kPreloadPrefix = "LD_PRELOAD=";
constexpr char kSeparators[] = ": ";

char session_entry[128];
char library_path[PATH_MAX];

const char* find_value(char* const* entries, std::string_view prefix) {
  for (; entries != nullptr && *entries != nullptr; ++entries) {
    if (strncmp(*entries, prefix.data(), prefix.size()) == 0) return *entries + prefix.size();
  }
  return nullptr;
}

size_t count_entries(char* const* entries) {
  size_t count = 0;
  while (entries != nullptr && entries[count] != nullptr) ++count;
  return count;
}

std::string_view base_name(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

// LD_PRELOAD cannot hold a path with a separator in it. Such a library was found by its bare name.
std::string_view preload_name() {
  return strpbrk(library_path, kSeparators) == nullptr ? library_path : base_name(library_path);
}

template <class Visit>
void for_each_preload(const char* list, Visit visit) {
  while (list != nullptr && *(list += strspn(list, kSeparators)) != '\0') {
    const std::string_view path(list, strcspn(list, kSeparators));
    visit(path, base_name(path) == base_name(session.tracer.path));
    list += path.size();
  }
}

// Sets `session_entry`, to "off" on failure, so that descendants do not each try again and complain.
void start_collector() {
  static char program[PATH_MAX + sizeof TRACELENS_COMMAND_FROM_LIBRARY];
  snprintf(program, sizeof program, "%.*s%s", static_cast<int>(strlen(library_path) - base_name(library_path).size()),
           library_path, TRACELENS_COMMAND_FROM_LIBRARY);
  char pid[16];
  snprintf(pid, sizeof pid, "%d", session.pid);
  const char* name = os::initial_arguments()[0];
  const char* arguments[] = {program, "collect", "--pid", pid, "--", name != nullptr ? name : "program", nullptr};

  // The program's library path and preloads are not meant for the collector.
  const char* environment[64] = {};
  size_t count = 0;
  for (char** entry = os::current_environment(); *entry != nullptr && count < 63; ++entry) {
    for (const std::string_view prefix : {"TRACELENS_", "PATH=", "TMPDIR=", "TZ="}) {
      if (std::string_view(*entry).starts_with(prefix)) environment[count++] = *entry;
    }
  }

  static char line[1024];
  const int error =
      os::start_collector(const_cast<char**>(arguments), const_cast<char**>(environment), line, sizeof line);
  const bool started = error == 0 && strncmp(line, "ok ", 3) == 0;
  if (error != 0) {
    complain("cannot start the collector %s: %s. The program runs untraced.", program, strerror(error));
  } else if (!started) {
    complain("%s The program runs untraced.", line + strlen("error "));
  }
  snprintf(session_entry, sizeof session_entry, "%s%.100s", kSessionPrefix.data(), started ? line + 3 : "off");
}

void append_to_environment(char* const* entries, const char* entry) {
  const size_t count = count_entries(entries);
  const std::string_view trailer = os::words_after_environment();
  // Not the tracer's own memory: it is a root, since it points to what setenv has allocated.
  auto* copy = static_cast<char**>(os::map_private((count + 2) * sizeof(char*) + trailer.size()));
  if (copy == nullptr) return;
  memcpy(copy, entries, count * sizeof(char*));
  copy[count] = const_cast<char*>(entry);
  memcpy(copy + count + 2, trailer.data(), trailer.size());
  os::replace_environment(copy);
}

}  // namespace

bool find_collector(os::CollectorAddress& address, char (&token)[wire::kTokenLength]) {
  if (session_entry[0] == '\0') {
    if (realpath(session.tracer.path, library_path) == nullptr) {
      snprintf(library_path, sizeof library_path, "%s", session.tracer.path);
    }
    const char* value = find_value(os::current_environment(), kSessionPrefix);
    if (value != nullptr && value[0] != '\0') {
      snprintf(session_entry, sizeof session_entry, "%s%s", kSessionPrefix.data(), value);
    } else {
      start_collector();
    }
  }
  char* field = session_entry + kSessionPrefix.size();
  address.pid = static_cast<int>(strtol(field, &field, 10));
  if (*field != ':') return false;
  address.uid = strtoul(field + 1, &field, 10);
  if (strlen(field) != wire::kNameLength + wire::kTokenLength + 2) return false;
  memcpy(address.name, field + 1, wire::kNameLength);
  memcpy(token, field + wire::kNameLength + 2, wire::kTokenLength);
  return true;
}

const char* session_name() { return session.collector.name; }

void publish_session() {
  static bool is_published = false;
  if (!is_published && session_entry[0] != '\0') add_variable(session_entry);
  is_published = true;
}

bool add_variable(const char* entry) {
  char* const* entries = os::current_environment();
  if (find_value(entries, {entry, strcspn(entry, "=") + 1}) != nullptr) return false;
  append_to_environment(entries, entry);
  return true;
}

ChildEnvironment::ChildEnvironment(char* const* entries) : entries_(entries) {
  if (session_entry[0] == '\0') return;
  const os::ErrnoKeeper keeper;
  count_ = count_entries(entries);
  const char* value = find_value(entries, kSessionPrefix);
  needs_session_ = value == nullptr;
  // Another session is a tracer that the program runs itself.
  if (value != nullptr && strcmp(value, session_entry + kSessionPrefix.size()) != 0) return;

  // After a change of folder, user or root the loader might not find the library, and would say so on stderr.
  preload_ = find_value(entries, kPreloadPrefix);
  library_is_readable_ = os::can_read_file(library_path);
  bool is_listed = false;
  for_each_preload(preload_, [&](std::string_view path, bool is_ours) {
    is_listed |= is_ours;
    needs_preload_ |= is_ours && path != preload_name();
  });
  needs_preload_ = library_is_readable_ ? needs_preload_ || !is_listed : is_listed;
}

bool ChildEnvironment::is_ours(std::string_view entry) {
  return entry.starts_with(kSessionPrefix) || entry.starts_with(kPreloadPrefix);
}

size_t ChildEnvironment::bytes() const {
  if (is_ready()) return 1;
  return (count_ + 3) * sizeof(char*) + kPreloadPrefix.size() + strlen(library_path) +
         (preload_ != nullptr ? strlen(preload_) : 0) + 3;
}

char* const* ChildEnvironment::build(void* room) const {
  if (is_ready()) return entries_;
  auto* entries = static_cast<char**>(room);
  size_t count = 0;
  for (size_t number = 0; number < count_; ++number) {
    if (!needs_preload_ || !std::string_view(entries_[number]).starts_with(kPreloadPrefix)) {
      entries[count++] = entries_[number];
    }
  }
  if (needs_session_) entries[count++] = session_entry;
  if (needs_preload_) {
    char* end = entries[count++] = reinterpret_cast<char*>(entries + count_ + 3);
    const auto append = [&](std::string_view text) {
      memcpy(end, text.data(), text.size());
      *(end += text.size()) = '\0';
    };
    append(kPreloadPrefix);
    if (library_is_readable_) append(preload_name());
    for_each_preload(preload_, [&](std::string_view path, bool is_ours) {
      if (!is_ours) append(end[-1] == '=' ? "" : ":"), append(path);
    });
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
