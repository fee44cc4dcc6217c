#include "collector/inspect/default_suppressions.h"

#include <array>
#include <cstring>

#include "collector/inspect/module_file.h"

namespace tracelens::inspect {
namespace {

using namespace std::string_view_literals;

constexpr size_t kLongestFunction = 64;

// Each of these returns what the function at `pc` would, or 0 if it does more than load an address.

uint64_t evaluate_x86_64(Memory& memory, uint64_t pc) {
  std::array<char, kLongestFunction> bytes{};
  memory.read(pc, bytes.data(), bytes.size());
  std::string_view code(bytes.data(), bytes.size());
  const auto take = [&](std::string_view opcode) {
    if (!code.starts_with(opcode)) return false;
    code.remove_prefix(opcode.size());
    return true;
  };
  const auto take_operand = [&] {
    int32_t operand = 0;
    code.remove_prefix(code.copy(reinterpret_cast<char*>(&operand), sizeof operand));
    return static_cast<uint64_t>(int64_t{operand});
  };
  const auto take_relative = [&] {
    const uint64_t offset = take_operand();
    return pc + (bytes.size() - code.size()) + offset;
  };
  const auto load = [&](uint64_t address) { return memory.words(address, 1).front(); };
  for (uint64_t rax = 0;;) {
    // endbr64; push %rbp; mov %rsp, %rbp; pop %rbp
    if (take("\xf3\x0f\x1e\xfa") || take("\x55") || take("\x48\x89\xe5") || take("\x5d")) continue;
    if (take("\x48\x8d\x05")) {  // lea offset(%rip), %rax
      rax = take_relative();
    } else if (take("\x48\x8b\x05")) {  // mov offset(%rip), %rax
      rax = load(take_relative());
    } else if (take("\x48\x8b\x00"sv)) {  // mov (%rax), %rax
      rax = load(rax);
    } else if (take("\x48\x8b\x04\x25")) {  // mov address, %rax
      rax = load(take_operand());
    } else if (take("\xb8") || take("\x48\xc7\xc0")) {  // mov $address, %eax or %rax
      rax = take_operand();
    } else if (take("\x48\xb8")) {  // movabs $address, %rax
      rax = static_cast<uint32_t>(take_operand());
      rax |= take_operand() << 32;
    } else {
      return take("\xc3") ? rax : 0;
    }
  }
}

uint64_t evaluate_aarch64(Memory& memory, uint64_t pc) {
  std::array<uint32_t, kLongestFunction / 4> code{};
  memory.read(pc, code.data(), sizeof code);
  std::array<uint64_t, 32> registers{};
  for (const uint32_t instruction : code) {
    uint64_t& result = registers[instruction & 31];
    const uint64_t base = registers[instruction >> 5 & 31];
    const uint64_t operand = instruction >> 10 & 0xfff;
    // The 21 signed bits of adr and adrp, whose lowest two lie apart.
    const auto distance =
        static_cast<uint64_t>(int64_t{static_cast<int32_t>(instruction << 8) >> 13} * 4 + (instruction >> 29 & 3));
    if ((instruction & 0x9f000000) == 0x90000000) {  // adrp
      result = (pc & ~uint64_t{0xfff}) + (distance << 12);
    } else if ((instruction & 0x9f000000) == 0x10000000) {  // adr
      result = pc + distance;
    } else if ((instruction & 0xffc00000) == 0x91000000) {  // add
      result = base + operand;
    } else if ((instruction & 0xffc00000) == 0xf9400000) {  // ldr
      result = memory.words(base + operand * kWord, 1).front();
    } else if ((instruction & 0xfffff01f) != 0xd503201f) {  // Not a hint, such as nop or bti.
      return instruction == 0xd65f03c0 ? registers[0] : 0;  // ret
    }
    pc += sizeof instruction;
  }
  return 0;
}

std::string read_text(Memory& memory, uint64_t address) {
  constexpr size_t kLongest = size_t{1} << 20;
  std::string text;
  for (std::array<char, 4096> piece{}; text.size() < kLongest;) {
    memory.read(address + text.size(), piece.data(), piece.size());
    const size_t length = strnlen(piece.data(), piece.size());
    text.append(piece.data(), length);
    if (length < piece.size()) break;
  }
  return text;
}

// A server's every worker may leak, and a large executable's symbols take milliseconds to read.
uint64_t offset_of_function(const Subject& subject, const track::MemorySource& executable) {
  decode::SharedState& shared = subject.state.shared;
  const std::lock_guard lock(shared.suppressions_mutex);
  if (const auto known = shared.suppression_functions.find(executable.id); known != shared.suppression_functions.end())
    return known->second;
  const std::optional<symbols::ElfFile> file = open_module_file(subject.view, executable);
  if (!file) return 0;
  uint64_t offset = 0;
  for_each_defined_function(*file, [&](const char* name, const Elf64_Sym& symbol) {
    if (std::strcmp(name, "__lsan_default_suppressions") == 0) offset = symbol.st_value;
  });
  return shared.suppression_functions[executable.id] = offset;
}

}  // namespace

std::string read_default_suppressions(const Subject& subject, Memory& memory) {
  const auto& modules = subject.state.sources.modules();
  const auto executable = std::ranges::find(modules, true, &track::MemorySource::is_executable);
  const uint64_t offset = executable != modules.end() ? offset_of_function(subject, *executable) : 0;
  if (offset == 0) return "";
  const uint64_t function = executable->bias + offset;
  // A process of another CPU is never scanned.
  const bool is_x86 = protocol::kThisCpu == protocol::Cpu::x86_64;
  const uint64_t text = is_x86 ? evaluate_x86_64(memory, function) : evaluate_aarch64(memory, function);
  return text != 0 ? read_text(memory, text) : "";
}

}  // namespace tracelens::inspect
