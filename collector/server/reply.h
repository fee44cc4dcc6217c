// The collector's answer to a protocol::ControlRequest. The asker reads until the socket closes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tracelens::server {

struct Reply {
  bool is_error = false;
  uint64_t count = 0;  // Of the processes that are being traced.
  std::string path;    // Of the profile.
  std::string text;    // The reason for an error, `run`'s summary, or a snapshot.
};

void send_reply(int socket, const Reply& reply);
// Nothing if the bytes are not a whole reply of this version.
std::optional<Reply> parse_reply(std::string bytes);

}  // namespace tracelens::server
