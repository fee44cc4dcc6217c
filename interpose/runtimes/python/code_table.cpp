#include "interpose/runtimes/python/code_table.h"

#include <algorithm>
#include <climits>

#include "interpose/link/link.h"
#include "interpose/protocol/python.h"
#include "interpose/runtimes/python/digest.h"
#include "interpose/runtimes/python/strings.h"

namespace tracelens::python {
namespace {

using protocol::PythonMessage;
using protocol::Word;

uint32_t last_code_id = 0;
std::atomic<uint32_t> last_inherited_id;

// The top of a digest of what the collector is told, above the id. A program that compiles the same text again and
// again then sends it once.
constinit std::atomic<uint64_t> ids_by_content[4096]{};

uint32_t current_id(uint64_t entry) {
  const uint32_t id = entry & CodeTable::kIdMask;
  return id > last_inherited_id.load(std::memory_order_relaxed) ? id : 0;
}

struct CodeDescription {
  explicit CodeDescription(uintptr_t code)
      : name(read(code + interpreter.offsets.code_name)),
        file(read(code + interpreter.offsets.code_file)),
        lines(contents_of_bytes(read(code + interpreter.offsets.code_lines))),
        first_line(read<uint32_t>(code + interpreter.offsets.code_first_line)),
        body(interpreter.offsets.code_body != 0 ? read<uint32_t>(code + interpreter.offsets.code_body) : 0) {}

  uint64_t digest() const {
    return mix_bytes(mix_bytes(mix_bytes(mix(first_line, body), name.storage()), file.storage()), lines);
  }

  String name;
  String file;
  std::string_view lines;
  uint32_t first_line;
  uint32_t body;
};

uint32_t announce_code(const CodeDescription& code) {
  constexpr size_t kLongestName = 1024;
  static char text[kLongestName + PATH_MAX];
  const platform::ErrnoKeeper keeper;
  const ProcessLock lock;
  if (last_code_id == CodeTable::kIdMask) return 0;
  const Word id = ++last_code_id;
  const size_t name_bytes = code.name.encode({text, kLongestName});
  const size_t file_bytes = code.file.encode({text + name_bytes, PATH_MAX});
  const Word start[] = {static_cast<Word>(PythonMessage::code), id, code.first_line, code.body, name_bytes};
  send_ahead(protocol::MessageType::python, start, {text, name_bytes + file_bytes});
  for (std::string_view rest = code.lines; !rest.empty();) {
    const Word piece[] = {static_cast<Word>(PythonMessage::line_table), id};
    const size_t bytes = std::min(rest.size(), sizeof text);
    send_ahead(protocol::MessageType::python, piece, {rest.data(), bytes});
    rest.remove_prefix(bytes);
  }
  return id;
}

}  // namespace

uint32_t CodeTable::find(uintptr_t code) {
  const uintptr_t block = code - header_bytes_;
  for (const Entry& entry : set_of(block).entries) {
    // Pairs with the exchange in replace(): a thread that skips the announcement comes after it.
    const uint64_t value = entry.load(std::memory_order_acquire);
    if (value >> kIdBits == key_of(block) && current_id(value) != 0) return current_id(value);
  }
  return 0;
}

void CodeTable::add(uintptr_t code, uint32_t id) {
  const uintptr_t block = code - header_bytes_;
  auto& entries = set_of(block).entries;
  Entry* entry = std::ranges::find_if(entries, [](const Entry& each) { return current_id(each) == 0; });
  if (entry == std::end(entries)) entry = &entries[(id + epoch()) % std::size(entries)];
  FreeFilter::add(reinterpret_cast<const void*>(block));
  replace(*entry, block, key_of(block) << kIdBits | id);
}

void CodeTable::replace(Entry& entry, uintptr_t block, uint64_t value) {
  const uint64_t old_key = entry.exchange(value) >> kIdBits;
  if (old_key == 0) return;
  ++epoch_;
  const uintptr_t set_bits = block & ((1 << kHighShift) - (1 << kGrainBits));
  FreeFilter::remove(reinterpret_cast<const void*>(old_key >> 5 << kHighShift | set_bits | (old_key & 30) << 2));
}

uint32_t id_of_code(uintptr_t code) {
  const bool trusts_address = CodeTable::sees_frees();
  uint32_t id = trusts_address ? CodeTable::find(code) : 0;
  if (id != 0) return id;
  const CodeDescription description(code);
  const uint64_t digest = description.digest();
  std::atomic<uint64_t>& by_content = ids_by_content[digest % std::size(ids_by_content)];
  if (const uint64_t known = by_content; (known ^ digest) >> CodeTable::kIdBits == 0) id = current_id(known);
  if (id == 0) {
    id = announce_code(description);
    by_content = (digest & ~CodeTable::kIdMask) | id;
  }
  if (trusts_address && id != 0) CodeTable::add(code, id);
  return id;
}

void forget_all_code() { last_inherited_id = last_code_id; }

}  // namespace tracelens::python
