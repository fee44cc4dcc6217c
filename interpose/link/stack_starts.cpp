#include "interpose/link/stack_starts.h"

#include "interpose/link/link.h"
#include "interpose/protocol/unwinding.h"
#include "interpose/unwind/code.h"
#include "interpose/unwind/frame_search.h"

namespace tracelens {

void note_stack_start(uintptr_t return_address) {
  const ProcessLock lock;
  const protocol::Word fields[] = {static_cast<protocol::Word>(protocol::UnwindMessage::stack_start), return_address};
  send_ahead(protocol::MessageType::unwinding, fields);
}

void note_null_return(uintptr_t return_address) {
  auto& noted = wiped_on_fork.null_returns[return_address % std::size(wiped_on_fork.null_returns)];
  if (noted.load(std::memory_order_acquire) == return_address) return;
  const platform::ErrnoKeeper keeper;
  unwind::with_room([&] {
    // Where frame pointers are optional, a register that holds something else can lead to a zero too.
    unwind::FrameInfo frame;
    const uintptr_t call = return_address - 1;
    if (!cpu::kReturnAddressIsAtTop || unwind::find_frame(unwind::code_lookup.find_code(call), call, frame)) {
      note_stack_start(return_address);
    }
  });
  noted.store(return_address, std::memory_order_release);
}

}  // namespace tracelens
