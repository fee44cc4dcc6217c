#include <cstring>

#include "collector/books/call_books.h"

namespace tracelens::books {

std::string error_name(int error) {
  const char* name = strerrorname_np(error);
  return name != nullptr ? name : std::to_string(error);
}

}  // namespace tracelens::books
