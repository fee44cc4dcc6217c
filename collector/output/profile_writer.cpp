#include "collector/output/profile_writer.h"

#include "base/descriptor.h"
#include "base/error.h"

namespace tracelens::output {

// A std::thread's stack follows the program's `ulimit -s`, and libdw alone puts more than 128 KiB on it.
ProfileWriter::ProfileWriter() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{8} << 20);
  const auto start = [](void* self) -> void* { return static_cast<ProfileWriter*>(self)->work(), nullptr; };
  const int error = pthread_create(&thread_, &attributes, start, this);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw UserError("cannot start the collector's thread: " + describe_error(error) + ".");
}

ProfileWriter::~ProfileWriter() {
  then(nullptr);
  pthread_join(thread_, nullptr);
}

void ProfileWriter::learn(symbols::NewLocations news) {
  then([this, news = std::move(news)]() mutable { symbolizer_.learn(std::move(news)); });
}

void ProfileWriter::finish(symbols::UnnamedProfile draft, std::function<void(profile::Profile&)> use) {
  then([this, draft = std::move(draft), use = std::move(use)]() mutable {
    profile::Profile profile = symbolizer_.finish(std::move(draft));
    use(profile);
  });
}

void ProfileWriter::then(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  changed_.notify_all();
}

void ProfileWriter::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.empty(); });
}

void ProfileWriter::work() {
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

}  // namespace tracelens::output
