#include "interpose/hooks/entry_jumps.h"

namespace tracelens {

void prepare_entry_jumps() {}
void install_entry_jumps() {}
void remove_entry_jumps() {}

}  // namespace tracelens
