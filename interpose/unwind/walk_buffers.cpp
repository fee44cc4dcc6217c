#include "interpose/unwind/walk_buffers.h"

#include "interpose/unwind/code.h"

namespace tracelens::unwind {

void WalkBuffers::prepare(char* second_storage) {
  second_storage_ = second_storage;
  lay_out(first_storage_, kFirstCapacity);
}

bool WalkBuffers::grow() {
  const uint32_t larger = grows_by_mapping() ? 4 * capacity : kSecondCapacity;
  void* storage = grows_by_mapping() ? code_lookup.map_memory(bytes_for_frames(larger)) : second_storage_;
  if (storage == nullptr) return false;
  release();
  lay_out(static_cast<char*>(storage), larger);
  return true;
}

void WalkBuffers::release() {
  if (capacity > kSecondCapacity) code_lookup.unmap_memory(frames);
}

void WalkBuffers::lay_out(char* storage, uint32_t count) {
  capacity = count;
  frames = reinterpret_cast<Frame*>(storage);
  fresh = reinterpret_cast<FreshFrame*>(frames + count + 2);
  checks = reinterpret_cast<FrameCheck*>(fresh + count);
  addresses = reinterpret_cast<uintptr_t*>(checks + size_t{2} * count);
}

}  // namespace tracelens::unwind
