// The rare records of a ring.
#include <sys/mman.h>

#include <array>
#include <bit>
#include <cstring>

#include "collector/decode/ring_stream.h"
#include "interpose/protocol/advice.h"

namespace tracelens::decode {
namespace {

using protocol::MessageType;
using protocol::Word;

protocol::Function function_from(Word number) {
  return number < protocol::kFunctionCount ? protocol::Function{static_cast<uint8_t>(number)} : throw DamagedRing();
}

}  // namespace

uint64_t RingStream::read_message(Word first) {
  const auto header = protocol::MessageHeader::unpack(first);
  if (header.type >= MessageType::count || header.fields > protocol::kMaxFields ||
      header.text_bytes > protocol::kMaxTextBytes || header.words() > reader_.available()) {
    throw DamagedRing();
  }
  std::array<Word, protocol::kMaxFields + protocol::kMaxTextBytes / sizeof(Word)>
      body;  // NOLINT: filled as far as it is read
  const size_t body_words = header.fields + header.text_words();
  for (size_t number = 0; number < body_words; ++number) body[number] = reader_.peek(1 + number);
  const auto lock = state_.lock_shared();
  const bool has_stack = header.stack.pack() != protocol::kNoStack.pack();
  const StackId stack = has_stack ? read_stack(header.stack, 1 + body_words) : StackId::empty;
  apply({header.type,
         {body.data(), header.fields},
         {reinterpret_cast<const char*>(body.data() + header.fields), header.text_bytes},
         header.type == MessageType::pool ? stack : state_.shared.stacks.pin(stack),
         has_stack && !header.stack.is_recalled()});
  return header.words();
}

void RingStream::apply(const Message& message) {
  if (message.type == MessageType::launch_failed) tentative_call_.reset();
  settle_tentative_call();
  Listener& listener = state_.listener;
  const Clock& clock = state_.shared.clock;
  switch (message.type) {
    case MessageType::thread_started:
      return start_thread(message);
    case MessageType::thread_named:
      return state_.name_thread(message[0] == 0 ? tid_ : int64_t(message[0]), std::string(message.text));
    case MessageType::module_loaded:
      return load_module(message);
    case MessageType::assembly_mapped:
      return listener.assembly_mapped(
          {message[0], message[1], message[2], message[3], message[4] != 0, std::string(message.text)});
    case MessageType::module_unloaded:
      state_.era = state_.shared.stacks.new_era();
      return state_.space.unload(message[0]);
    case MessageType::unwinding:
      return answer_unwinder(message);
    case MessageType::own_memory:
      state_.tracer_memory[message[0]] = message[1];
      if (message[1] == 0) state_.tracer_memory.erase(message[0]);
      return;
    case MessageType::realloc_failed:
    case MessageType::realloc_freed:
      return finish_realloc(message.type == MessageType::realloc_freed);
    case MessageType::doubtful_free:
      release_block(function_from(message[0]), message[1] % (Word{1} << 56), message.stack, false);
      if (message[2] == 0) finish_realloc(true);
      return;
    case MessageType::heap_event:
    case MessageType::call: {
      const track::CallEvent call = decode_call(message);
      if (message.is_walked) note_source_of_mapping(call);
      return state_.add_call(tid_, call);
    }
    case MessageType::tentative_call:
      tentative_call_ = decode_call(message);
      tentative_call_->texts = tentative_texts_ = message.text;
      return;
    case MessageType::launch: {
      std::string_view texts = message.text;
      std::string path(protocol::take_text(texts));
      const uint64_t time_ns = clock.to_ns(time_);
      return listener.launched(int32_t(message[0]),
                               time_ns - std::min(time_ns, clock.to_ns(protocol::Ticks{message[1]})), std::move(path),
                               split_texts(texts));
    }
    case MessageType::launch_failed:
      return listener.launch_failed(int32_t(message[0]));
    case MessageType::child_ended:
      return listener.child_ended(int32_t(message[0]), int32_t(message[1]), state_.shared.clock.to_ns(time_));
    case MessageType::exiting:
      state_.exit = ExitNotice{int(message[0] & 0xff)};
      return;
    case MessageType::untraced:
      state_.untraced = message.text;
      return;
    case MessageType::warning:
      return listener.warn(std::string(message.text));
    case MessageType::scan_advice:
      return take_advice(message);
    case MessageType::deep_stack:
      return extend_stack(message[0], message.text);
    case MessageType::python:
      return take_python_message(message);
    case MessageType::patching:
      return answer_patching(message);
    case MessageType::pool:
      return apply_pool_event(message);
    case MessageType::mark:
      return state_.annotations.add_mark(clock.to_ns(time_), message.text, state_);
    case MessageType::count:
      break;
  }
}

void RingStream::start_thread(const Message& message) {
  tid_ = int32_t(message[0]);
  const auto known = state_.thread_of_tid.find(tid_);
  const bool is_for_handlers = message[1] != 0 && known != state_.thread_of_tid.end();
  thread_ = is_for_handlers ? known->second : state_.add_thread(tid_, std::string(message.text));
  is_ignoring_ = false;
  filed_.clear();
  while (!released_.empty()) finish_realloc(false);
}

void RingStream::load_module(const Message& message) {
  const Word id_bytes = message[5];
  if (id_bytes > message.text.size()) throw DamagedRing();
  symbols::AddressSpace::Module module{message[0], message[1], message[2], message[3], {}};
  if (message[4] != static_cast<Word>(protocol::ModuleRole::tracer)) {
    module.id = state_.listener.module_loaded(
        {std::string(message.text.substr(id_bytes)), std::string(message.text.substr(0, id_bytes)),
         message[4] == static_cast<Word>(protocol::ModuleRole::executable)},
        module.start);
    state_.sources.add({*module.id, std::string(message.text.substr(id_bytes)),
                        message[4] == static_cast<Word>(protocol::ModuleRole::executable), module.bias, module.start,
                        module.end});
  }
  state_.space.load(module);
}

void RingStream::answer_patching(const Message& message) {
  track::MemorySource* module = state_.sources.at(message[1]);
  if (module == nullptr) return;
  const auto step = static_cast<protocol::PatchStep>(message[0] & 0xff);
  answer(message, state_.listener.answer_patching(*module, step, message[2]));
}

void RingStream::apply_pool_event(const Message& message) {
  using protocol::PoolAction;
  const auto action = static_cast<PoolAction>(message[0] & 0xff);
  if (action < PoolAction::allocate || action > PoolAction::allocate_unrecorded || thread_ == kNoThread)
    throw DamagedRing();
  state_.annotations.apply({action, ~message[1], ~message[2], message[3], message.stack, thread_, is_ignoring_},
                           state_);
}

void RingStream::take_advice(const Message& message) {
  using protocol::Advice;
  constexpr size_t kMostRegions = size_t{1} << 20;
  auto& regions = state_.advice.root_regions;
  switch (static_cast<Advice>(message[0] & 0xff)) {
    case Advice::ignore_block:
      return state_.heap.ignore(message[1]);
    case Advice::ignore_thread:
      is_ignoring_ = message[1] != 0;
      return;
    case Advice::add_roots:
      if (regions.size() < kMostRegions) regions.emplace(message[1], message[2]);
      return;
    case Advice::remove_roots:
      if (const auto region = regions.find({message[1], message[2]}); region != regions.end()) regions.erase(region);
      return;
    case Advice::patched:
      if (state_.advice.patched_modules.size() < kMostRegions) state_.advice.patched_modules.insert(message[1]);
      return;
    case Advice::slack_is_used:
      state_.advice.slack_is_used = true;
      return;
    case Advice::arena_discarded:
      state_.advice.has_discarded_arena = true;
      return;
    case Advice::not_cleared:
      return state_.advice.note_not_cleared(~message[1], message[2], state_.heap.blocks());
    case Advice::break_is_shared:
      state_.advice.break_is_shared = true;
      if (track::MemorySource* module = state_.sources.at(message[1])) module->moves_break = true;
      return;
  }
  throw DamagedRing();
}

// The module of the innermost frame of the ring's stack.
track::MemorySource* RingStream::calling_module() {
  return state_.sources.at(stack_.levels[stack_.depth].key - static_cast<uint64_t>(state_.era));
}

void RingStream::note_source_of_mapping(const track::CallEvent& call) {
  using protocol::Function;
  const protocol::CallRecord& record = call.record;
  const Function function = call.key.function();
  const bool maps = (function == Function::mmap || function == Function::mmap64) &&
                    (record.arguments[3] & (MAP_ANONYMOUS | MAP_SHARED)) == MAP_ANONYMOUS;
  const bool moves_break = function == Function::sbrk && static_cast<int64_t>(record.arguments[0]) > 0;
  if (!(maps || moves_break) || record.error != 0 || record.inside_allocator != 0) return;
  track::MemorySource* module = calling_module();
  if (module == nullptr) return;
  module->moves_break |= moves_break;
  const uint64_t bytes = maps ? record.arguments[1] : 0;
  module->largest_mapping = std::max(module->largest_mapping, bytes);
  if (std::has_single_bit(bytes)) module->round_mappings |= bytes;
}

track::CallEvent RingStream::decode_call(const Message& message) const {
  track::CallEvent call{.texts = message.text};
  if (message.fields.size_bytes() != sizeof call.record) throw DamagedRing();
  std::memcpy(&call.record, message.fields.data(), sizeof call.record);
  call.key = key(function_from(call.record.function), message.stack);
  call.time_ns = state_.shared.clock.to_ns(time_);
  call.duration_ns = state_.shared.clock.to_ns(protocol::Ticks{call.record.duration_ticks});
  return call;
}

void RingStream::settle_tentative_call() {
  if (tentative_call_) state_.add_call(tid_, *std::exchange(tentative_call_, std::nullopt));
}

}  // namespace tracelens::decode
