#include <cstdlib>

#include "viewer/page/browser.h"

namespace tracelens::page {

// With no display, xdg-open starts a text browser, which cannot run the page.
const char* desktop_opener() {
  for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY"}) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return "xdg-open";
  }
  return nullptr;
}

}  // namespace tracelens::page
