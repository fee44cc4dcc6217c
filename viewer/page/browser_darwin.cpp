#include <cstdlib>

#include "viewer/page/browser.h"

namespace tracelens::page {

const char* desktop_opener() { return std::getenv("SSH_CONNECTION") == nullptr ? "open" : nullptr; }

}  // namespace tracelens::page
