#include "collector/platform/container.h"

namespace tracelens::platform {

std::optional<Container> Container::of(const ProcessView& /*process*/) { return std::nullopt; }
std::optional<Container> Container::of_collector() { return std::nullopt; }
uint64_t Container::room() const { return limit; }
uint64_t Container::least_room() const { return limit; }
uint64_t machine_memory() { return memory_limit(); }
void release_freed_memory() {}

}  // namespace tracelens::platform
