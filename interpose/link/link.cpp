#include "interpose/link/link.h"

#include <cstring>

#include "interpose/link/environment.h"
#include "interpose/link/log.h"
#include "interpose/protocol/clock.h"
#include "interpose/protocol/sleep.h"

namespace tracelens {

constinit WipedOnForkState wiped_on_fork{};
constinit InheritedState inherited{};

namespace {

constexpr uint64_t kNapNs = 100'000'000;

protocol::RingWriter ahead;
uint32_t ring_count = 0;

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
    if (const uint64_t time = protocol::monotonic_ns(); time - nap_began >= kNapNs) nap_began = time, ++silent;
    if (page.heartbeat != heartbeat) heartbeat = page.heartbeat, silent = 0;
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

std::string_view command_line() {
  static char text[protocol::kMaxCommandBytes];
  static size_t length = 0;
  // Read once: a server may overwrite its arguments before it forks.
  if (length == 0) length = join_words(platform::initial_arguments(), text, sizeof text);
  return {text, length};
}

void leave_parents_rings() {
  close_ring(ahead.ring(), false);
  ahead = {};
}

// The parent's page is the only way left for a child that cannot join to say so. The collector knows whom it refused.
int join_from_parent(const protocol::Hello& hello, protocol::Welcome& welcome) {
  platform::SharedMemory parents = inherited.shared;
  const int error = inherited.shared.join(inherited.collector, hello, command_line(), welcome);
  if (error != 0 && error != EPROTO) ++parents.session().children_lost;
  if (error != 0) --parents.session().children_expected;
  parents.leave();
  return error;
}

}  // namespace

bool join_collector() {
  protocol::Hello hello{};
  static_assert(sizeof protocol::kVersion <= sizeof hello.version);
  memcpy(hello.version, protocol::kVersion, sizeof protocol::kVersion);
  hello.purpose = inherited.generation++ == 0 ? protocol::Purpose::started : protocol::Purpose::forked;
  hello.forked_from = inherited.entry;
  hello.pid = inherited.pid = platform::process_id();
  hello.text_bytes = command_line().size();
  if (hello.purpose == protocol::Purpose::forked) {
    if (!inherited.has_joined) return false;
    leave_parents_rings();
    inherited.has_joined = false;
  }
  if (!find_collector(inherited.collector, hello.token)) return false;

  protocol::Welcome welcome{};
  const int error = hello.purpose == protocol::Purpose::forked
                        ? join_from_parent(hello, welcome)
                        : inherited.shared.join(inherited.collector, hello, command_line(), welcome);
  if (error != 0) {
    // The profile says that the collector went away. Every later process saying so would bury the program's output.
    if (error != ECONNREFUSED && error != ETIMEDOUT) {
      complain("cannot join the collector: %s. Process %d runs untraced.",
               error == EPROTO ? welcome.refusal : strerror(error), inherited.pid);
    }
    return false;
  }
  inherited.has_joined = true;
  inherited.shared.header().stop.cpu = protocol::kThisCpu;
  inherited.entry = welcome.entry;
  inherited.max_rings = welcome.max_rings;
  inherited.settings = welcome.settings;
  ring_count = 0;
  ahead = protocol::RingWriter(open_ring());
  return ahead.ring().words != nullptr;
}

void stop_tracing() {
  wiped_on_fork.status = Status::off;
  wiped_on_fork.solo = nullptr;
  if (inherited.has_joined) inherited.shared.header().abandoned = 1;
}

protocol::Ring open_ring() {
  if (ring_count == inherited.max_rings) return {};
  void* mapping = inherited.shared.map_next_ring(platform::page_size() + protocol::ring_bytes(ring_count));
  if (mapping == nullptr) return {};
  const protocol::Ring ring = protocol::ring_at(mapping, ring_count++, platform::page_size());
  inherited.shared.header().ring_count = ring_count;
  return ring;
}

void close_ring(const protocol::Ring& ring, bool keep_address) {
  if (ring.mask == 0) return;
  (keep_address ? platform::replace_with_zeros : platform::unmap)(
      ring.control, platform::page_size() + ring.capacity() * sizeof(protocol::Word));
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
  // A program that has overwritten the ring's positions would wait for ever.
  if (writer.used() > ring.capacity() || !wait_for_reader(*ring.control, [&] { return writer.claim(words); })) {
    static protocol::RingControl no_control;
    static protocol::Word no_words;
    writer = protocol::RingWriter({&no_control, &no_words, 0});
    if (wiped_on_fork.status == Status::tracing) stop_tracing();
  }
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

void await_modules_opened() {
  protocol::RingControl* control = ahead.ring().control;
  if (wiped_on_fork.status != Status::tracing || ahead.ring().mask == 0) return;
  const uint64_t head = control->head;
  if (!wait_for_reader(*control, [&] { return control->tail >= head; })) stop_tracing();
}

void await_exit_answer() {
  protocol::ProcessHeader& header = inherited.shared.header();
  if (!wait_for_collector(header.exit_answered, 0, [&] { return header.exit_answered != 0; })) {
    stop_tracing();
  } else if (header.complaint[0] != '\0' && header.magic == protocol::kHeaderMagic) {
    complain("%.*s", static_cast<int>(sizeof header.complaint), header.complaint);
  }
}

}  // namespace tracelens
