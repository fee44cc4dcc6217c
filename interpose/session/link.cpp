#include "interpose/session/link.h"

#include <cstring>

#include "interpose/session/environment.h"
#include "interpose/session/lanes.h"
#include "interpose/session/log.h"
#include "interpose/session/modules.h"
#include "interpose/session/own_memory.h"
#include "interpose/session/startup.h"
#include "interpose/wire/clock.h"
#include "interpose/wire/sleep.h"

namespace tracelens {

constinit ProcessState process{};
constinit Session session{};

namespace {

constexpr uint64_t kNapNs = 100'000'000;

wire::RingWriter ahead;
uint32_t ring_count = 0;

// Sleeps on `word` until `done()`. False if the collector has gone, is stopped, or no longer reads this process.
template <class Done>
bool wait_for_collector(std::atomic<uint32_t>& word, uint32_t asleep, Done done) {
  constexpr int kSilentNaps = 20;
  constexpr int kSilentNapsIfRunning = 200;
  wire::SessionPage& page = session.shared.session();
  uint32_t heartbeat = page.heartbeat;
  // Naps are counted, not time, so that freezing the whole tree is not taken for the collector's end.
  uint64_t nap_began = wire::monotonic_ns();
  for (int silent = 0; !done();) {
    if (process.status != Status::tracing || session.shared.header().closed != 0) return false;
    if (page.stalled_at == heartbeat + 1) return false;
    wire::ring_doorbell(page);
    wire::sleep_on(word, asleep, kNapNs);
    if (const uint64_t time = wire::monotonic_ns(); time - nap_began >= kNapNs) nap_began = time, ++silent;
    if (page.heartbeat != heartbeat) heartbeat = page.heartbeat, silent = 0;
    if (silent >= kSilentNapsIfRunning || (silent >= kSilentNaps && !os::collector_is_running(session.collector))) {
      page.stalled_at = heartbeat + 1;
    }
  }
  return true;
}

template <class Done>
bool wait_for_reader(wire::RingControl& control, Done done) {
  return wait_for_collector(control.writer_waits, 1, [&] {
    // Pairs with RingReader::release(): either it sees this flag, or this sees its tail.
    control.writer_waits.store(1, std::memory_order_seq_cst);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return done();
  });
}

std::string_view command_line() {
  static char text[wire::kMaxCommandBytes];
  static size_t length = 0;
  // Read once: a server may overwrite its arguments before it forks.
  if (length == 0) length = join_words(os::initial_arguments(), text, sizeof text);
  return {text, length};
}

void leave_parents_rings() {
  close_lanes();
  close_ring(ahead.ring(), false);
  ahead = {};
}

// The parent's page is the only way left for a child that cannot join to say so. The collector knows whom it refused.
int join_from_parent(const wire::Hello& hello, wire::Welcome& welcome) {
  os::SharedMemory parents = session.shared;
  const int error = session.shared.join(session.collector, hello, command_line(), welcome);
  if (error != 0 && error != EPROTO) ++parents.session().children_lost;
  if (error != 0) --parents.session().children_expected;
  parents.leave();
  return error;
}

bool join() {
  wire::Hello hello{};
  static_assert(sizeof wire::kVersion <= sizeof hello.version);
  memcpy(hello.version, wire::kVersion, sizeof wire::kVersion);
  hello.purpose = session.generation++ == 0 ? wire::Purpose::started : wire::Purpose::forked;
  hello.forked_from = session.entry;
  hello.pid = session.pid = os::process_id();
  hello.text_bytes = command_line().size();
  if (hello.purpose == wire::Purpose::forked) {
    if (!session.has_joined) return false;
    leave_parents_rings();
    session.has_joined = false;
  }
  if (!find_collector(session.collector, hello.token)) return false;

  wire::Welcome welcome{};
  const int error = hello.purpose == wire::Purpose::forked
                        ? join_from_parent(hello, welcome)
                        : session.shared.join(session.collector, hello, command_line(), welcome);
  if (error != 0) {
    // The profile says that the collector went away. Every later process saying so would bury the program's output.
    if (error != ECONNREFUSED && error != ETIMEDOUT) {
      complain("cannot join the collector: %s. Process %d runs untraced.",
               error == EPROTO ? welcome.refusal : strerror(error), session.pid);
    }
    return false;
  }
  session.has_joined = true;
  session.shared.header().stop.cpu = wire::kThisCpu;
  session.entry = welcome.entry;
  session.max_rings = welcome.max_rings;
  session.settings = welcome.settings;
  ring_count = 0;
  ahead = wire::RingWriter(open_ring());
  forget_modules();
  return ahead.ring().words != nullptr;
}

}  // namespace

bool ensure_joined() {
  start();
  if (session.is_emulated && process.status == Status::tracing && is_vfork_child()) {
    os::replace_with_zeros(&process, sizeof process);
  }
  Status status = process.status.load(std::memory_order_acquire);
  if (status == Status::not_joined && process.status.compare_exchange_strong(status, Status::joining)) {
    const os::ErrnoKeeper keeper;
    const os::SignalsBlocked blocked;
    const Muted muted;
    const bool joined = join() && (session.generation > 1 || apply_settings());
    if (joined && !session.allocator_is_foreign) session.shared.header().glibc_live_map = session.live.address();
    // Pairs with the acquire loads in this function.
    process.status.store(joined ? Status::tracing : Status::off, std::memory_order_release);
    joined ? announce_own_memory() : stop_tracing();
  }
  while ((status = process.status.load(std::memory_order_acquire)) == Status::joining) os::yield();
  return status == Status::tracing;
}

void stop_tracing() {
  process.status = Status::off;
  process.solo = nullptr;
  if (session.has_joined) session.shared.header().abandoned = 1;
}

wire::Ring open_ring() {
  if (ring_count == session.max_rings) return {};
  void* mapping = session.shared.map_next_ring(os::page_size() + wire::ring_bytes(ring_count));
  if (mapping == nullptr) return {};
  const wire::Ring ring = wire::ring_at(mapping, ring_count++, os::page_size());
  session.shared.header().ring_count = ring_count;
  return ring;
}

void close_ring(const wire::Ring& ring, bool keep_address) {
  if (ring.mask == 0) return;
  (keep_address ? os::replace_with_zeros : os::unmap)(ring.control,
                                                      os::page_size() + ring.capacity() * sizeof(wire::Word));
}

void make_room(wire::RingWriter& writer, size_t words) {
  const os::ErrnoKeeper keeper;
  const wire::Ring ring = writer.ring();
  if (ring.mask == 0) return;
  if (writer.claim(words)) {
    wire::SessionPage& page = session.shared.session();
    if (writer.used() > ring.capacity() / 2 && page.doorbell.load(std::memory_order_relaxed) != 0) {
      wire::ring_doorbell(page);
    }
    return;
  }
  // A program that has overwritten the ring's positions would wait for ever.
  if (writer.used() > ring.capacity() || !wait_for_reader(*ring.control, [&] { return writer.claim(words); })) {
    static wire::RingControl no_control;
    static wire::Word no_words;
    writer = wire::RingWriter({&no_control, &no_words, 0});
    if (process.status == Status::tracing) stop_tracing();
  }
}

void send_ahead(wire::MessageType type, std::span<const wire::Word> fields, std::string_view text) {
  if (process.status != Status::tracing) return;
  const wire::MessageHeader header{type, static_cast<uint32_t>(fields.size()), static_cast<uint32_t>(text.size())};
  if (!ahead.has_claimed(header.words())) make_room(ahead, header.words());
  ahead.put(header.pack());
  for (const wire::Word field : fields) ahead.put(field);
  ahead.put_text(text);
  ahead.publish();
}

void await_modules_opened() {
  wire::RingControl* control = ahead.ring().control;
  if (process.status != Status::tracing || ahead.ring().mask == 0) return;
  const uint64_t head = control->head;
  if (!wait_for_reader(*control, [&] { return control->tail >= head; })) stop_tracing();
}

void await_exit_answer() {
  wire::ProcessHeader& header = session.shared.header();
  if (!wait_for_collector(header.exit_answered, 0, [&] { return header.exit_answered != 0; })) {
    stop_tracing();
  } else if (header.complaint[0] != '\0' && header.magic == wire::kHeaderMagic) {
    complain("%.*s", static_cast<int>(sizeof header.complaint), header.complaint);
  }
}

}  // namespace tracelens
