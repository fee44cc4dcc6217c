// The terminal, from when `top` takes it over until it puts it back as it was.
#pragma once

#include <chrono>
#include <memory>

#include "viewer/top/picture.h"

namespace tracelens::viewer {

class Screen {
 public:
  Screen();  // Draws on standard output. Throws UserError.
  Screen(const Screen&) = delete;
  ~Screen();

  ScreenSize size() const;
  void draw(const Picture& picture);
  // A resize is a key of the kind `other`.
  std::optional<Key> wait_for_key(std::chrono::milliseconds patience);
  // A signal has asked this process to end, or the terminal is gone.
  bool must_close() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tracelens::viewer
