#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "interpose/hooks/call_effects.h"
#include "interpose/protocol/system_call_linux.h"

namespace tracelens {

protocol::FileId file_of_descriptor(int descriptor) {
  struct stat status {};
  protocol::system_call(SYS_fstat, descriptor, &status);
  return {status.st_dev, status.st_ino};
}

// The call has just written these lengths.
uint64_t bytes_in_messages(protocol::Word list, protocol::Word count) {
  uint64_t bytes = 0;
  for (const mmsghdr& message : std::span(reinterpret_cast<const mmsghdr*>(list), count)) bytes += message.msg_len;
  return bytes;
}

}  // namespace tracelens
