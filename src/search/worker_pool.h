#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/base/stopwatch.h"
#include "search/threads.h"

namespace tilewright {

// The threads behind threads.h, which explains the calls. The caller of run_workers() makes the
// calls of its worker itself, one after another, and free threads take those that it has not begun.
// So no call waits for a thread, and threads can start late, one by one, or not at all.
class WorkerPool {
 public:
  // `threads` counts the caller's. The others start only after `solo_seconds`.
  WorkerPool(int threads, double solo_seconds);
  ~WorkerPool();

  int usable_threads(int wanted = 0) const;
  void limit_threads(int threads, const std::function<void()>& work);
  void run_workers(int count, Waiting waiting, const std::function<void()>& worker);
  void start_threads_if_due();

 private:
  struct Team;
  struct Job;
  struct Place;
  using Lock = std::unique_lock<std::mutex>;

  Job* job_to_join(const Team* own, const Job* within) const;
  void make_call(Job& job, Lock& lock);
  void recruit();
  void serve();

  const int size_;
  const double solo_seconds_;
  const Stopwatch watch_;
  std::atomic<bool> due_ = false;

  std::mutex mutex_;        // Guards all below, and every team and job.
  std::vector<Job*> open_;  // Those with calls to begin, the oldest first.
  std::condition_variable wanted_;
  std::vector<std::thread> threads_;
  int most_threads_;
  int idle_ = 0;
  bool closing_ = false;
};

}  // namespace tilewright
