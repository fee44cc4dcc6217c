#include "collector/books/descriptor_books.h"

namespace tracelens::books {

// There is no /proc to look through.
std::vector<std::optional<wire::FileId>> look_at_descriptors(const Descriptor& /*process_folder*/,
                                                             const std::vector<int>& /*descriptors*/) {
  return {};
}

}  // namespace tracelens::books
