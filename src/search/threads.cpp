#include "search/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>

#include "search/worker_pool.h"

namespace tilewright {
namespace {

WorkerPool* new_pool() {
#ifdef TILEWRIGHT_RACES
  return new WorkerPool(3, 0);  // Whatever the cores, so that every machine finds the same races.
#else
  // A thread's stack, heap and cold cache cost up to a millisecond.
  constexpr double kSoloSeconds = 0.01;
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return new WorkerPool(std::max(cores, 1), kSoloSeconds);
#endif
}

// It is never destroyed, since a process may exit while another thread searches. The child of a
// fork has none of its threads, and may find it locked, so it gets a new one.
WorkerPool& pool() {
  static WorkerPool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new_pool(); });
    return new_pool();
  }();
  return *current;
}

}  // namespace

int usable_threads(int wanted) { return pool().usable_threads(wanted); }

void limit_threads(int threads, const std::function<void()>& work) {
  pool().limit_threads(threads, work);
}

void run_workers(int count, Waiting waiting, const std::function<void()>& worker) {
  pool().run_workers(count, waiting, worker);
}

void start_threads_if_due() { pool().start_threads_if_due(); }

}  // namespace tilewright
