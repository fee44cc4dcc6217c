// What a process says of its Python interpreter.
#include "collector/decode/ring_stream.h"
#include "interpose/protocol/python.h"

namespace tracelens::decode {

void RingStream::take_python_message(const Message& message) {
  using protocol::PythonMessage;
  symbols::PythonFrames& frames = state_.space.python();
  const auto number = [&](size_t field) { return static_cast<uint32_t>(message[field]); };
  switch (static_cast<PythonMessage>(message[0] & 0xff)) {
    case PythonMessage::traced:
      state_.advice.python = {number(1), message[2] != 0, message[3]};
      return frames.set_version(number(1));
    case PythonMessage::refused:
      return state_.listener.add_notice(
          {profile::notice::kPython,
           "a Python interpreter has native stacks, with no Python frames: " + std::string(message.text)});
    case PythonMessage::code:
      if (message[4] > message.text.size()) break;
      return frames.add_code(number(1), message.text.substr(0, message[4]), message.text.substr(message[4]), number(2),
                             number(3));
    case PythonMessage::line_table:
      return frames.add_lines(number(1), message.text);
  }
  throw DamagedRing();
}

}  // namespace tracelens::decode
