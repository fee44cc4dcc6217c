#include "interpose/link/link.h"

#include <algorithm>
#include <cstring>

#include "interpose/link/environment.h"
#include "interpose/link/log.h"
#include "interpose/protocol/clock.h"
#include "interpose/protocol/sleep.h"

namespace tracelens {

namespace {

constexpr uint64_t kNapNs = 100'000'000;

protocol::RingWriter ahead;
uint32_t mapped_rings = 0;

// Sleeps on `word` until `done()`. False if the collector has gone, is stopped, or no longer reads this process.
template <class Done>
bool wait_for_collector(std::atomic<uint32_t>& word, uint32_t asleep, Done done) {
  constexpr int kSilentNaps = 20;
  constexpr int kSilentNapsIfRunning = 200;
  protocol::SessionPage& page = inherited.shared.session();
  uint32_t heartbeat = page.heartbeat;
  // Naps are counted, not time, so that freezing the whole tree is not taken for the collector's end.
  uint64_t nap_began = protocol::monotonic_ns();
  for (int silent = 0; !done();) {
    if (wiped_on_fork.status != Status::tracing || inherited.shared.header().closed != 0) return false;
    if (page.stalled_at == heartbeat + 1) return false;
    protocol::ring_doorbell(page);
    protocol::sleep_on(word, asleep, kNapNs);
    if (const uint64_t time = protocol::monotonic_ns(); time - nap_began >= kNapNs) {
      nap_began = time;
      ++silent;
    }
    if (const uint32_t latest = page.heartbeat; std::exchange(heartbeat, latest) != latest) silent = 0;
    if (silent >= kSilentNapsIfRunning ||
        (silent >= kSilentNaps && !platform::collector_is_running(inherited.collector))) {
      page.stalled_at = heartbeat + 1;
    }
  }
  return true;
}

template <class Done>
bool wait_for_reader(protocol::RingControl& control, Done done) {
  return wait_for_collector(control.writer_waits, 1, [&] {
    // Pairs with RingReader::release(): either it sees this flag, or this sees its tail.
    control.writer_waits.store(1, std::memory_order_seq_cst);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return done();
  });
}

enum class Waited : uint8_t { answered, too_long, in_vain };

Waited await_answer(std::atomic<uint32_t>& is_answered) {
  const uint64_t limit_ns = inherited.settings.exit_wait_ns;
  const uint64_t began_ns = protocol::monotonic_ns();
  // The last nap must end within the limit.
  const auto is_late = [&] {
    return limit_ns != 0 && protocol::monotonic_ns() - began_ns + kNapNs > std::max(limit_ns, 2 * kNapNs);
  };
  if (!wait_for_collector(is_answered, 0, [&] { return is_answered != 0 || is_late(); })) return Waited::in_vain;
  return is_answered != 0 ? Waited::answered : Waited::too_long;
}

std::string_view command_line() {
  static char text[protocol::kMaxCommandBytes];
  static size_t length = 0;
  // Read once: a server may overwrite its arguments before it forks.
  // After `attach` that may have happened, and the collector asks the system.
  if (length == 0 && !inherited.is_loaded_late) length = join_words(platform::initial_arguments(), text, sizeof text);
  return {text, length};
}

void leave_parents_rings() {
  if (ahead.ring().mask != 0) platform::unmap(ahead.ring().control, ring_span(protocol::kModuleRing, 1));
  ahead = {};
}

// The parent's page is the only way left for a child that cannot join to say so. The collector knows whom it refused.
int join_from_parent(const protocol::Hello& hello, protocol::Welcome& welcome) {
  platform::SharedMemory parents = inherited.shared;
  const bool is_forbidden = inherited.pid < 0 || inherited.has_no_clock;
  const int error = is_forbidden ? EPERM : inherited.shared.join(inherited.collector, hello, command_line(), welcome);
  if (error != 0 && error != EPROTO) ++parents.session().children_lost;
  if (error != 0) --parents.session().children_expected;
  platform::use_sandbox_board(nullptr);
  parents.leave();
  return error;
}

}  // namespace

bool join_collector(bool is_anew) {
  protocol::Hello hello{};
  static_assert(sizeof protocol::kVersion <= sizeof hello.version);
  memcpy(hello.version, protocol::kVersion, sizeof protocol::kVersion);
  hello.purpose = inherited.generation++ == 0 || is_anew ? protocol::Purpose::started : protocol::Purpose::forked;
  hello.forked_from = inherited.entry;
  hello.has_older_blocks = inherited.has_older_blocks;
  if (is_anew) leave_parents_rings();
  hello.pid = inherited.pid = platform::process_id();
  hello.text_bytes = command_line().size();
  if (hello.purpose == protocol::Purpose::forked) {
    if (!inherited.has_joined) return false;
    leave_parents_rings();
    inherited.has_joined = false;
  }
  if ((inherited.pid < 0 && hello.purpose == protocol::Purpose::started) ||
      !find_collector(inherited.collector, hello.token))
    return false;

  protocol::Welcome welcome{};
  const int error = hello.purpose == protocol::Purpose::forked
                        ? join_from_parent(hello, welcome)
                        : inherited.shared.join(inherited.collector, hello, command_line(), welcome);
  if (error != 0) {
    // The profile tells of any other process, whose stderr is the program's. Another version's might not.
    const bool is_other_version = error == EPROTO && memcmp(welcome.version, hello.version, sizeof hello.version) != 0;
    if ((inherited.is_first || is_other_version) && hello.purpose == protocol::Purpose::started) {
      complain("cannot join the collector: %s. The program runs untraced.",
               error == EPROTO ? welcome.refusal : strerror(error));
    }
    return false;
  }
  inherited.has_joined = true;
  platform::use_sandbox_board(&inherited.shared.header().sandbox);
  inherited.entry = welcome.entry;
  inherited.max_rings = welcome.max_rings;
  inherited.settings = welcome.settings;
  mapped_rings = 0;
  const RingBatch batch = map_rings(1);
  if (batch.count != 0) ahead = protocol::RingWriter(open_ring(batch, protocol::kModuleRing));
  return batch.count != 0;
}

void leave_collector(const ProcessLock& /*held*/) {
  inherited.has_joined = false;
  inherited.max_rings = mapped_rings = 0;
  if (ahead.ring().mask != 0) platform::replace_with_zeros(ahead.ring().control, ring_span(protocol::kModuleRing, 1));
  inherited.shared.leave();
}

void stop_tracing(protocol::Abandoned reason) {
  wiped_on_fork.status = Status::off;
  wiped_on_fork.solo.revoke();
  if (inherited.has_joined) inherited.shared.header().abandoned = reason;
}

size_t ring_span(uint32_t first, uint32_t count) {
  return protocol::ring_offset(first + count, platform::page_size()) -
         protocol::ring_offset(first, platform::page_size());
}

RingBatch map_rings(uint32_t count) {
  count = std::min(count, inherited.max_rings - mapped_rings);
  void* start = count != 0 ? inherited.shared.map_next_rings(ring_span(mapped_rings, count)) : nullptr;
  if (start == nullptr) return {};
  return {static_cast<char*>(start), std::exchange(mapped_rings, mapped_rings + count), count};
}

protocol::Ring open_ring(const RingBatch& batch, uint32_t number) {
  inherited.shared.header().ring_count = number + 1;
  return protocol::ring_at(batch.start + ring_span(batch.first, number - batch.first), number);
}

void make_room(protocol::RingWriter& writer, size_t words) {
  const platform::ErrnoKeeper keeper;
  const protocol::Ring ring = writer.ring();
  if (ring.mask == 0) return;
  if (writer.claim(words)) {
    protocol::SessionPage& page = inherited.shared.session();
    if (writer.used() > ring.capacity() / 2 && page.doorbell.load(std::memory_order_relaxed) != 0) {
      protocol::ring_doorbell(page);
    }
    return;
  }
  const uint64_t began_ns = protocol::monotonic_ns();
  // A program that has overwritten the ring's positions would wait for ever.
  if (writer.used() > ring.capacity() || !wait_for_reader(*ring.control, [&] { return writer.claim(words); })) {
    static protocol::RingControl no_control;
    static protocol::Word no_words;
    writer = protocol::RingWriter({&no_control, &no_words, 0});
    if (wiped_on_fork.status == Status::tracing) stop_tracing(protocol::Abandoned::no_collector);
    return;
  }
  inherited.shared.header().waited_ns += protocol::monotonic_ns() - began_ns;
}

void send_ahead(protocol::MessageType type, std::span<const protocol::Word> fields, std::string_view text) {
  if (wiped_on_fork.status != Status::tracing) return;
  const protocol::MessageHeader header{type, static_cast<uint32_t>(fields.size()), static_cast<uint32_t>(text.size())};
  if (!ahead.has_claimed(header.words())) make_room(ahead, header.words());
  ahead.put(header.pack());
  for (const protocol::Word field : fields) ahead.put(field);
  ahead.put_text(text);
  ahead.publish();
}

size_t ask_ahead(protocol::MessageType type, std::span<const protocol::Word> fields, std::span<protocol::Word> answer) {
  const ProcessLock lock;
  if (wiped_on_fork.status != Status::tracing) return 0;
  make_room(ahead, fields.size() + 2);
  const uint64_t position = ahead.head() + 1 + fields.size();
  ahead.ring()[position] = 0;
  send_ahead(type, fields);
  await_modules_opened();
  const size_t count = ahead.ring()[position];
  if (wiped_on_fork.status != Status::tracing || count > answer.size()) return 0;
  for (size_t number = 0; number < count; ++number) answer[number] = ahead.ring()[position + 1 + number];
  return count;
}

void await_modules_opened() {
  protocol::RingControl* control = ahead.ring().control;
  if (wiped_on_fork.status != Status::tracing || ahead.ring().mask == 0) return;
  const uint64_t head = control->head;
  if (!wait_for_reader(*control, [&] { return control->tail >= head; }))
    stop_tracing(protocol::Abandoned::no_collector);
}

void await_exit_answer() {
  protocol::ProcessHeader& header = inherited.shared.header();
  protocol::SessionPage& page = inherited.shared.session();
  header.exit.seal = protocol::ExitBoard::kSeal;
  protocol::announce_exit(page);
  const Waited waited = await_answer(header.exit.is_answered);
  if (waited == Waited::too_long) header.exit.has_left_early = 1;
  if (waited == Waited::in_vain) stop_tracing(protocol::Abandoned::no_collector);
  if (waited == Waited::answered && header.complaint[0] != '\0' && header.magic == protocol::kHeaderMagic) {
    complain("%.*s", static_cast<int>(sizeof header.complaint), header.complaint);
  }
}

void await_other_exit() {
  protocol::ExitBoard& board = inherited.shared.header().exit;
  await_answer(board.is_answered);
  // The other thread ends the process in a moment, unless it was only a clone's function that returned.
  const uint64_t deadline_ns = protocol::monotonic_ns() + 10 * kNapNs;
  while (board.kind == protocol::Exit::process && protocol::monotonic_ns() < deadline_ns) {
    protocol::sleep_on(board.is_answered, board.is_answered, kNapNs);
  }
}

void await_crash_answer() { await_answer(inherited.shared.header().crash.is_answered); }

void report_collectors_failure() {
  if (!inherited.has_joined || !inherited.settings.prints_failure) return;
  const protocol::SessionPage& page = inherited.shared.session();
  if (page.failure[0] == '\0' || inherited.shared.header().magic != protocol::kHeaderMagic) return;
  complain("%.*s", static_cast<int>(sizeof page.failure), page.failure);
}

}  // namespace tracelens
