#include "viewer/page/browser.h"

#include "base/environment.h"

namespace tracelens::page {

// With no display, xdg-open starts a text browser, which cannot run the page.
const char* desktop_opener() {
  for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY"}) {
    if (!variable(name).empty()) return "xdg-open";
  }
  return nullptr;
}

}  // namespace tracelens::page
