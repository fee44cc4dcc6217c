#include "collector/output/profile_writer.h"

namespace tracelens::output {

// libdw alone puts more than 128 KiB on the stack.
ProfileWriter::ProfileWriter() : thread_([this] { work(); }, size_t{8} << 20) {}

ProfileWriter::~ProfileWriter() { then(nullptr); }

void ProfileWriter::learn(symbols::NewLocations news) {
  then([this, news = std::move(news)]() mutable { symbolizer_.learn(std::move(news)); });
}

void ProfileWriter::finish(symbols::UnnamedProfile unnamed, std::function<void(profile::Profile&)> use) {
  then([this, unnamed = std::move(unnamed), use = std::move(use)]() mutable {
    profile::Profile profile = symbolizer_.finish(std::move(unnamed));
    use(profile);
  });
}

void ProfileWriter::close_files() {
  then([this] { symbolizer_.close_files(); });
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
