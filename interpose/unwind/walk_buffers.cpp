#include "interpose/unwind/walk_buffers.h"

#include "interpose/unwind/code.h"

namespace tracelens::unwind {

void WalkBuffers::prepare() { lay_out(first_storage_, kFirstCapacity); }

bool WalkBuffers::grow() {
  const uint32_t larger = 4 * capacity;
  void* storage = code_lookup.map_memory(larger * kBytesPerFrame + kSpareBytes);
  if (storage == nullptr) return false;
  release();
  lay_out(static_cast<char*>(storage), larger);
  return true;
}

void WalkBuffers::release() {
  if (capacity > kFirstCapacity) code_lookup.unmap_memory(frames);
}

void WalkBuffers::lay_out(char* storage, uint32_t count) {
  capacity = count;
  frames = reinterpret_cast<Frame*>(storage);
  fresh = reinterpret_cast<FreshFrame*>(frames + count + 2);
  checks = reinterpret_cast<FrameCheck*>(fresh + count);
  addresses = reinterpret_cast<uintptr_t*>(checks + size_t{2} * count);
}

}  // namespace tracelens::unwind
