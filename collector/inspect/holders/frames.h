// Which function each word of a stopped thread's stack, and each of its registers, belongs to.
#pragma once

#include "collector/inspect/holders/modules.h"

namespace tracelens::inspect {

struct StackFrames {
  struct Frame {
    uint64_t top = 0;  // It lies below this address, and above the frame before.
    std::string function;
    std::vector<symbols::Variable> locals;
    uint64_t offset = 0;                            // Of its instruction, in its module,
    const HeapGraph::Module* unnamed_in = nullptr;  // which is this if the function has no name there.
  };

  // Innermost first, for as far as the unwind tables lead.
  std::vector<Frame> frames;
  // A register keeps a caller's value until a function saves it in its own frame. This has the frame that such a value
  // is of, by the address of the slot or by HeapGraph::register_address().
  std::map<uint64_t, size_t> owners;
};

StackFrames unwind_stack(const HeapGraph& graph, size_t stack, Modules& modules);

}  // namespace tracelens::inspect
