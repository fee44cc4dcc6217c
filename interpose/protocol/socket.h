// The socket over which a process joins its collector.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "interpose/protocol/handshake.h"

namespace tracelens::protocol {

struct SocketAddress {
  // Linux's abstract names leave no file behind, and are found whatever the process's user, folder or root.
  enum class Place : uint8_t { abstract, file };

  sockaddr_un value{};
  socklen_t length;

  explicit SocketAddress(const char* name, Place place = Place::abstract) {
    value.sun_family = AF_UNIX;
    const bool is_file = place == Place::file;
    length = offsetof(sockaddr_un, sun_path) + 1 +
             snprintf(value.sun_path + (is_file ? 0 : 1), sizeof value.sun_path - 1, "%s%s%s", is_file ? "/tmp/" : "",
                      kSocketPrefix, name);
  }
};

struct SocketPeer {
  pid_t pid = 0;
  uid_t uid = ~uid_t{0};
};

inline SocketPeer peer_of(int socket) {
#if defined(__linux__)
  ucred peer{0, ~uid_t{0}, 0};
  socklen_t length = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length);
  return {peer.pid, peer.uid};
#else
  SocketPeer peer;
  gid_t group = 0;
  socklen_t length = sizeof peer.pid;
  getpeereid(socket, &peer.uid, &group);
  getsockopt(socket, SOL_LOCAL, LOCAL_PEERPID, &peer.pid, &length);
  return peer;
#endif
}

// A message with room for a few descriptors.
struct DescriptorMessage {
  static constexpr size_t kMostDescriptors = 4;

  msghdr header{};
  alignas(cmsghdr) char control[CMSG_SPACE(kMostDescriptors * sizeof(int))] = {};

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
    if (count == 0) header.msg_control = nullptr;  // macOS refuses an empty one.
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

}  // namespace tracelens::protocol
