#include "collector/server/reply.h"

#include <sys/socket.h>

#include <cstring>

#include "base/descriptor.h"
#include "interpose/protocol/control.h"

namespace tracelens::server {

void send_reply(int socket, const Reply& reply) {
  const protocol::ReplyHeader header{.is_error = reply.is_error ? 1U : 0U,
                                     .count = reply.count,
                                     .path_bytes = reply.path.size(),
                                     .text_bytes = reply.text.size()};
  const std::string_view parts[] = {{reinterpret_cast<const char*>(&header), sizeof header}, reply.path, reply.text};
  for (std::string_view rest : parts) {
    while (!rest.empty()) {
      const ssize_t sent = retry([&] { return write(socket, rest.data(), rest.size()); });
      if (sent < 0) return;
      rest.remove_prefix(sent);
    }
  }
  shutdown(socket, SHUT_WR);
}

std::optional<Reply> parse_reply(std::string bytes) {
  protocol::ReplyHeader header;
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  const size_t rest = bytes.size() - sizeof header;
  if (header.tag != protocol::ReplyHeader::kTag || header.path_bytes > rest ||
      header.text_bytes != rest - header.path_bytes) {
    return std::nullopt;
  }
  std::string path = bytes.substr(sizeof header, header.path_bytes);
  bytes.erase(0, sizeof header + header.path_bytes);
  return Reply{header.is_error != 0, header.count, std::move(path), std::move(bytes)};
}

}  // namespace tracelens::server
