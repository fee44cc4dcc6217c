// A running program may hold the address of malloc or free in a register, a structure or a foreign-function table,
// where no relocation tells of it. So after `attach`, glibc's own four main functions start with a jump to their hooks.
#pragma once

namespace tracelens {

// Once, while the library is dormant. Where that cannot be done safely, the other two do nothing.
void prepare_entry_jumps();
void install_entry_jumps();
void remove_entry_jumps();

}  // namespace tracelens
