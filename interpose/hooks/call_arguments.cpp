#include "interpose/hooks/call_arguments.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdio>
#include <cstring>

namespace tracelens {
namespace {

using protocol::Word;

constexpr size_t kSmallestPage = 4096;

static_assert([] {
  for (const protocol::FunctionInfo& function : protocol::kFunctions) {
    size_t texts = 0;
    size_t count = 0;
    for (; function.arguments[count] != '\0'; ++count) {
      texts += protocol::notation_of(function.arguments[count]) == protocol::Notation::text;
    }
    if (texts * kLongestArgument > kMaxArgumentText || count > protocol::kMaxArguments) return false;
  }
  return true;
}());

bool copy_string(Word address, char* text) {
  for (size_t length = 0; length < kLongestArgument; ++length) {
    if ((length == 0 || (address + length) % kSmallestPage == 0) && !platform::is_readable(address + length))
      return false;
    if ((text[length] = *reinterpret_cast<const char*>(address + length)) == '\0') return true;
  }
  constexpr char kCut[] = "...";
  memcpy(text + kLongestArgument - sizeof kCut, kCut, sizeof kCut);
  return true;
}

// An abstract name starts with a NUL, and may hold more. By custom each is shown as '@'.
bool spell_local_address(const sockaddr_un& address, size_t bytes, char* text) {
  size_t length = (bytes < sizeof address ? bytes : sizeof address) - offsetof(sockaddr_un, sun_path);
  if (address.sun_path[0] != '\0') length = strnlen(address.sun_path, length);
  for (size_t at = 0; at < length; ++at) text[at] = address.sun_path[at] != '\0' ? address.sun_path[at] : '@';
  text[length] = '\0';
  return length > 0;
}

bool spell_address(Word pointer, size_t bytes, char* text) {
  union {
    sockaddr_storage storage;
    sockaddr_un local;
    sockaddr_in four;
    sockaddr_in6 six;
  } address{};
  if (bytes > sizeof address) bytes = sizeof address;
  if (bytes < offsetof(sockaddr, sa_data) || !copy_from_program(pointer, &address, bytes)) return false;
  char host[INET6_ADDRSTRLEN];
  switch (address.storage.ss_family) {
    case AF_UNIX:
      return spell_local_address(address.local, bytes, text);
    case AF_INET:
      snprintf(text, kLongestArgument, "%s:%u", inet_ntop(AF_INET, &address.four.sin_addr, host, sizeof host),
               ntohs(address.four.sin_port));
      return bytes >= offsetof(sockaddr_in, sin_zero);
    case AF_INET6:
      snprintf(text, kLongestArgument, "[%s]:%u", inet_ntop(AF_INET6, &address.six.sin6_addr, host, sizeof host),
               ntohs(address.six.sin6_port));
      return bytes >= offsetof(sockaddr_in6, sin6_scope_id);
    default:
      snprintf(text, kLongestArgument, "family %u", address.storage.ss_family);
      return true;
  }
}

// The call reports the address's whole length, even where the buffer took only a part.
bool spell_received_address(Word pointer, const Beforehand& beforehand, char* text) {
  socklen_t length = 0;
  return beforehand.address_room != 0 && copy_from_program(beforehand.length_at, &length, sizeof length) &&
         spell_address(pointer, length < beforehand.address_room ? length : beforehand.address_room, text);
}

bool spell_argument(const protocol::CallRecord& call, const Beforehand& beforehand, size_t number, char* text) {
  const Word value = call.arguments[number];
  const bool succeeded = call.error == 0;
  msghdr message{};
  int pair[2];
  switch (protocol::kFunctions[call.function].arguments[number]) {
    case 'a':
      return spell_address(value, uint32_t(call.arguments[number + 1]), text);
    case 'A':
      return succeeded && spell_received_address(value, beforehand, text);
    case 'm':
      return copy_from_program(value, &message, sizeof message) &&
             spell_address(Word(message.msg_name), message.msg_namelen, text);
    case 'M':
      return succeeded && copy_from_program(value, &message, sizeof message) &&
             spell_received_address(Word(message.msg_name), beforehand, text);
    case 'P':
      return succeeded && copy_from_program(value, pair, sizeof pair) &&
             snprintf(text, kLongestArgument, "[%d, %d]", pair[0], pair[1]) > 0;
    default:
      return copy_string(value, text);
  }
}

bool creates_file(int flags) {
#ifdef O_TMPFILE
  if ((flags & O_TMPFILE) == O_TMPFILE) return true;
#endif
  return (flags & O_CREAT) != 0;
}

}  // namespace

bool copy_from_program(Word address, void* into, size_t bytes) {
  const Word last = address + bytes - 1;
  if (address == 0 || !platform::is_readable(address)) return false;
  if (last / kSmallestPage != address / kSmallestPage && !platform::is_readable(last)) return false;
  memcpy(into, reinterpret_cast<const void*>(address), bytes);
  return true;
}

void note_address_room(const protocol::CallRecord& call, Word seventh_argument, Beforehand& beforehand) {
  const char* kinds = protocol::kFunctions[call.function].arguments;
  const int number = protocol::find_argument(kinds, "AM");
  if (number < 0 || call.arguments[number] == 0) return;
  if (kinds[number] == 'M') {
    beforehand.length_at = call.arguments[number] + offsetof(msghdr, msg_namelen);
  } else {
    beforehand.length_at = number + 1 < int{protocol::kMaxArguments} ? call.arguments[number + 1] : seventh_argument;
  }
  copy_from_program(beforehand.length_at, &beforehand.address_room, sizeof beforehand.address_room);
}

size_t decode_arguments(protocol::CallRecord& call, const Beforehand& beforehand, char* text) {
  const char* kinds = protocol::kFunctions[call.function].arguments;
  size_t length = 0;
  for (size_t number = 0; kinds[number] != '\0'; ++number) {
    // The caller need not have passed a mode, and then this is whatever the register last held.
    if (kinds[number] == 'O' && !creates_file(int(call.arguments[number - 1]))) call.arguments[number] = 0;
    if (protocol::notation_of(kinds[number]) != protocol::Notation::text) continue;
    if (!spell_argument(call, beforehand, number, text + length)) {
      call.arguments[number] = 0;
      text[length] = '\0';
    }
    length += strlen(text + length) + 1;
  }
  return length;
}

}  // namespace tracelens
