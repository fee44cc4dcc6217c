#include "collector/session/scribe.h"

#include "collector/profile/descriptor.h"
#include "collector/profile/error.h"

namespace tracelens::session {

// A std::thread's stack follows the program's `ulimit -s`, and libdw alone puts more than 128 KiB on it.
Scribe::Scribe() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{8} << 20);
  const auto start = [](void* self) -> void* { return static_cast<Scribe*>(self)->work(), nullptr; };
  const int error = pthread_create(&thread_, &attributes, start, this);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw UserError("cannot start the collector's thread: " + describe_error(error) + ".");
}

Scribe::~Scribe() {
  then(nullptr);
  pthread_join(thread_, nullptr);
}

void Scribe::learn(naming::NewLocations news) {
  then([this, news = std::move(news)]() mutable { namer_.learn(std::move(news)); });
}

void Scribe::finish(naming::Draft draft, std::function<void(profile::Profile&)> use) {
  then([this, draft = std::move(draft), use = std::move(use)]() mutable {
    profile::Profile profile = namer_.finish(std::move(draft));
    use(profile);
  });
}

void Scribe::then(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  changed_.notify_all();
}

void Scribe::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.empty(); });
}

void Scribe::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return !jobs_.empty(); });
    if (!jobs_.front()) return;
    std::function<void()> job = std::move(jobs_.front());
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    jobs_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace tracelens::session
