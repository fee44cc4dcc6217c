// The messages of the library's unwinder.
#include "collector/decode/ring_stream.h"
#include "interpose/protocol/unwinding.h"

namespace tracelens::decode {

void RingStream::answer_unwinder(const Message& message) {
  using protocol::UnwindMessage;
  using protocol::Word;
  const auto kind = static_cast<UnwindMessage>(message[0] & 0xff);
  if (kind == UnwindMessage::stack_start) return state_.space.add_stack_start(message[1]);
  const track::MemorySource* module = state_.sources.at(message[1]);
  if (module == nullptr) return;
  // Two threads may be fetching the tables of different modules.
  if (!unwind_sections_ || unwind_sections_->first != module->id) {
    unwind_sections_.emplace(module->id, state_.listener.unwind_sections(*module));
  }
  const symbols::UnwindSections& sections = unwind_sections_->second;
  const std::string_view table = sections.debug_frame;
  if (kind == UnwindMessage::find_tables) {
    return answer(message, {sections.eh_frame_address, sections.eh_frame_bytes, table.size()});
  }
  if (kind != UnwindMessage::read_table) throw DamagedRing();
  const std::string_view piece = table.substr(std::min<uint64_t>(message[2], table.size()), protocol::kTablePieceBytes);
  std::vector<Word> words((piece.size() + sizeof(Word) - 1) / sizeof(Word));
  piece.copy(reinterpret_cast<char*>(words.data()), piece.size());
  answer(message, words);
  if (piece.end() == table.end()) unwind_sections_.reset();
}

// It goes in the ring's free space, just after the question.
void RingStream::answer(const Message& question, const std::vector<protocol::Word>& words) {
  uint64_t position = reader_.position() + 1 + question.fields.size();
  reader_.ring()[position] = words.size();
  for (const protocol::Word word : words) reader_.ring()[++position] = word;
}

}  // namespace tracelens::decode
