// The socket over which a process joins its collector.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdio>
#include <cstring>

#include "interpose/wire/handshake.h"

namespace tracelens::wire {

// An abstract name: it leaves no file behind, and is found whatever the process's user, folder or root.
struct SocketAddress {
  sockaddr_un value{};
  socklen_t length;

  explicit SocketAddress(const char* name) {
    value.sun_family = AF_UNIX;
    length = offsetof(sockaddr_un, sun_path) + 1 +
             snprintf(value.sun_path + 1, sizeof value.sun_path - 1, "%s%s", kSocketPrefix, name);
  }
};

// A message with room for two descriptors.
struct DescriptorMessage {
  msghdr header{};
  alignas(cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))] = {};

  DescriptorMessage(iovec* parts, int count) {
    header.msg_iov = parts;
    header.msg_iovlen = count;
    header.msg_control = control;
    header.msg_controllen = sizeof control;
  }
  DescriptorMessage(const DescriptorMessage&) = delete;

  void attach(const int* descriptors, size_t count) {
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(count * sizeof(int));
    std::memcpy(CMSG_DATA(rights), descriptors, count * sizeof(int));
    header.msg_controllen = count == 0 ? 0 : CMSG_SPACE(count * sizeof(int));
  }

  // -1 if there were fewer.
  int received(size_t number) const {
    const cmsghdr* rights = CMSG_FIRSTHDR(&header);
    int descriptor = -1;
    if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS &&
        rights->cmsg_len >= CMSG_LEN((number + 1) * sizeof(int))) {
      std::memcpy(&descriptor, CMSG_DATA(rights) + number * sizeof(int), sizeof descriptor);
    }
    return descriptor;
  }
};

}  // namespace tracelens::wire
