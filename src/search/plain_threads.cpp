// A thread for each worker, for ThreadSanitizer. It cannot see the joins inside a oneTBB that was
// built without it, and would report them as races.

#include <algorithm>
#include <future>
#include <utility>
#include <vector>

#include "search/threads.h"

namespace tilewright {
namespace {

// Whatever the cores, so that every machine finds the same races.
constexpr int kThreads = 3;

thread_local int most_threads = kThreads;

class Limit {
 public:
  explicit Limit(int threads) : outer_(std::exchange(most_threads, threads)) {}
  Limit(const Limit&) = delete;
  Limit& operator=(const Limit&) = delete;
  ~Limit() { most_threads = outer_; }

 private:
  int outer_;
};

}  // namespace

int usable_threads(int wanted) {
  return wanted > 0 ? std::min(wanted, most_threads) : most_threads;
}

void limit_threads(int threads, const std::function<void()>& work) {
  const Limit limit(usable_threads(threads));
  work();
}

void run_workers(int count, Waiting /*waiting*/, const std::function<void()>& worker) {
  const int threads = most_threads;
  const auto launch = std::min(count, threads) > 1 ? std::launch::async : std::launch::deferred;
  std::vector<std::future<void>> workers;
  for (int i = 0; i < count; ++i) {
    workers.push_back(std::async(launch, [&] { limit_threads(threads, worker); }));
  }
  for (std::future<void>& one : workers) one.get();
}

}  // namespace tilewright
