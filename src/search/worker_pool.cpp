#include "search/worker_pool.h"

#include <algorithm>
#include <exception>
#include <utility>

namespace tilewright {

// One limit_threads().
struct WorkerPool::Team {
  const int seats;
  int taken = 1;
};

// One run_workers().
struct WorkerPool::Job {
  const std::function<void()>& worker;
  Team* const team;   // Null under no limit.
  Job* const parent;  // That whose worker started this one.
  const Waiting waiting;
  int to_begin;
  int running = 0;
  std::exception_ptr error;
  std::condition_variable changed;  // Its caller waits here.

  bool is_within(const Job* outer) const {
    return parent == outer || (parent != nullptr && parent->is_within(outer));
  }
};

// Where a thread is working, for as long as this lasts.
struct WorkerPool::Place {
  Place(Team* in_team, Job* in_job) : team(in_team), job(in_job) { innermost = this; }
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() { innermost = outer; }

  static Team* own_team() { return innermost == nullptr ? nullptr : innermost->team; }
  static Job* own_job() { return innermost == nullptr ? nullptr : innermost->job; }

  static inline thread_local const Place* innermost = nullptr;
  Team* const team;
  Job* const job;
  const Place* const outer = innermost;
};

WorkerPool::WorkerPool(int threads, double solo_seconds)
    : size_(threads), solo_seconds_(solo_seconds), most_threads_(threads - 1) {}

WorkerPool::~WorkerPool() {
  Lock lock(mutex_);
  closing_ = true;
  wanted_.notify_all();
  lock.unlock();
  for (std::thread& thread : threads_) thread.join();
}

int WorkerPool::usable_threads(int wanted) const {
  const Team* const team = Place::own_team();
  const int most = team == nullptr ? size_ : team->seats;
  return wanted > 0 ? std::min(wanted, most) : most;
}

void WorkerPool::limit_threads(int threads, const std::function<void()>& work) {
  Team team{usable_threads(threads)};
  const Place place(&team, Place::own_job());
  work();
}

void WorkerPool::run_workers(int count, Waiting waiting, const std::function<void()>& worker) {
  if (std::min(count, usable_threads()) <= 1) {
    for (int call = 0; call < count; ++call) worker();
    return;
  }
  start_threads_if_due();
  Job job{worker, Place::own_team(), Place::own_job(), waiting, count};
  Lock lock(mutex_);
  open_.push_back(&job);
  for (Job* outer = job.parent; outer != nullptr; outer = outer->parent) {
    if (outer->waiting == Waiting::helps) outer->changed.notify_one();
  }
  while (job.to_begin > 0) make_call(job, lock);
  while (job.running > 0) {
    Job* const inner = waiting == Waiting::helps ? job_to_join(job.team, &job) : nullptr;
    inner != nullptr ? make_call(*inner, lock) : job.changed.wait(lock);
  }
  if (job.error) std::rethrow_exception(job.error);
}

void WorkerPool::start_threads_if_due() {
  if (due_.load(std::memory_order_relaxed) || watch_.seconds() < solo_seconds_) return;
  const Lock lock(mutex_);
  due_ = true;
  recruit();
}

// The oldest job has the largest tasks. A thread needs no further seat in its own team.
WorkerPool::Job* WorkerPool::job_to_join(const Team* own, const Job* within) const {
  const auto job = std::ranges::find_if(open_, [&](const Job* open) {
    const Team* const team = open->team;
    return (team == own || team == nullptr || team->taken < team->seats) && open->is_within(within);
  });
  return job == open_.end() ? nullptr : *job;
}

void WorkerPool::make_call(Job& job, Lock& lock) {
  const bool guest = job.team != nullptr && job.team != Place::own_team();
  if (guest) ++job.team->taken;
  ++job.running;
  if (--job.to_begin == 0) std::erase(open_, &job);
  recruit();

  lock.unlock();
  std::exception_ptr error;
  try {
    const Place place(job.team, &job);
    job.worker();
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();

  if (!job.error) job.error = std::move(error);
  if (guest) --job.team->taken;
  if (--job.running == 0) job.changed.notify_one();
}

// Gets one more thread, if there is work for it. That one gets the next.
void WorkerPool::recruit() {
  if (!due_ || job_to_join(nullptr, nullptr) == nullptr) return;
  if (idle_ > 0) return wanted_.notify_one();
  if (std::ssize(threads_) == most_threads_) return;
  try {
    threads_.emplace_back([this] { serve(); });
    ++idle_;
  } catch (const std::exception&) {
    // The system has no more to give, and the callers can do without.
    most_threads_ = static_cast<int>(threads_.size());
  }
}

void WorkerPool::serve() {
  Lock lock(mutex_);
  while (!closing_) {
    if (Job* const job = job_to_join(nullptr, nullptr)) {
      --idle_;
      make_call(*job, lock);
      ++idle_;
    } else {
      wanted_.wait(lock);
    }
  }
}

}  // namespace tilewright
