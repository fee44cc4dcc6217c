#pragma once

#include <functional>
#include <string>

namespace tracelens::page {

// Has `write` put a page in a new private folder, prints its path, and opens it if there is a desktop.
void show_page(const std::function<void(const std::string& path)>& write);

// The program that opens a file on the user's desktop, or null if there is no desktop.
const char* desktop_opener();

}  // namespace tracelens::page
