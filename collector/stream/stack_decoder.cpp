#include "collector/stream/stack_decoder.h"

namespace tracelens::stream {

// A random offset to every address: two eras mistake each other's steps with a chance of one in 2^64.
StackDecoder::Era StackDecoder::new_era() {
  const uint64_t bits = ++eras_ * 0xbf58476d1ce4e5b9;
  return Era{(bits ^ bits >> 31) * 0x94d049bb133111eb};
}

StackId StackDecoder::descend(StackId from, uint64_t return_address, naming::AddressSpace& space) {
  const books::LocationId location = space.locate(return_address);
  return location == books::LocationId::none ? from : tree_.child(from, location);
}

}  // namespace tracelens::stream
