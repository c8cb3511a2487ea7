// Workers that must run at once wait for one another, so a pool that withholds a thread hangs.

#include "search/worker_pool.h"

#include <gtest/gtest.h>

#include <latch>
#include <set>
#include <stdexcept>

namespace tilewright {
namespace {

constexpr double kNever = 1e9;

// The threads that have passed.
class Visitors {
 public:
  void pass() {
    const std::scoped_lock lock(mutex_);
    ids_.insert(std::this_thread::get_id());
  }
  std::size_t count() const { return ids_.size(); }

 private:
  std::mutex mutex_;
  std::set<std::thread::id> ids_;
};

void linger() { std::this_thread::sleep_for(std::chrono::milliseconds{1}); }

TEST(WorkerPool, TheCallerWorksAloneUntilThreadsAreDue) {
  WorkerPool pool(4, kNever);
  const std::thread::id caller = std::this_thread::get_id();
  int calls = 0;
  pool.run_workers(4, Waiting::helps, [&] {
    pool.start_threads_if_due();
    linger();
    EXPECT_EQ(std::this_thread::get_id(), caller);
    ++calls;
  });
  EXPECT_EQ(calls, 4);
}

TEST(WorkerPool, ThreadsJoinAWorkerThatIsUnderWay) {
  WorkerPool pool(4, 0.005);
  std::atomic<int> begun = 0;
  Visitors visitors;
  pool.run_workers(4, Waiting::stays, [&] {
    visitors.pass();
    for (++begun; begun < 4; linger()) pool.start_threads_if_due();
  });
  EXPECT_EQ(visitors.count(), 4);
}

TEST(WorkerPool, ACallerThatHelpsJoinsItsWorkersWorkers) {
  WorkerPool pool(2, 0);
  const std::thread::id caller = std::this_thread::get_id();
  std::latch outer(2);
  std::latch inner(2);
  Visitors visitors;
  pool.run_workers(2, Waiting::helps, [&] {
    outer.arrive_and_wait();
    if (std::this_thread::get_id() == caller) return;
    pool.run_workers(2, Waiting::stays, [&] {
      visitors.pass();
      inner.arrive_and_wait();
    });
  });
  EXPECT_EQ(visitors.count(), 2);
}

TEST(WorkerPool, NestedWorkersShareTheSeatsOfALimit) {
  WorkerPool pool(6, 0);
  std::atomic<int> running = 0;
  std::atomic<int> calls = 0;
  std::latch together(3);
  pool.limit_threads(3, [&] {
    pool.run_workers(3, Waiting::helps, [&] {
      together.arrive_and_wait();
      pool.run_workers(5, Waiting::stays, [&] {
        EXPECT_LE(++running, 3);
        linger();
        --running;
        ++calls;
      });
    });
  });
  EXPECT_EQ(calls, 15);
}

TEST(WorkerPool, PassesOnTheExceptionOfAnotherThreadAndWorksOn) {
  WorkerPool pool(2, 0);
  const std::thread::id caller = std::this_thread::get_id();
  for (int round = 0; round < 3; ++round) {
    std::latch together(2);
    const auto worker = [&] {
      together.arrive_and_wait();
      if (std::this_thread::get_id() != caller) throw std::range_error("worker");
    };
    EXPECT_THROW(pool.run_workers(2, Waiting::stays, worker), std::range_error);
  }
}

TEST(WorkerPool, ServesSeveralCallersWithNestedLimits) {
  constexpr int kRounds = 200;
  WorkerPool pool(4, 0);
  const auto caller = [&](int threads) {
    std::atomic<int> calls = 0;
    const auto inner = [&] { pool.run_workers(2, Waiting::stays, [&] { ++calls; }); };
    const auto outer = [&] {
      pool.run_workers(3, Waiting::helps, [&] { pool.limit_threads(2, inner); });
    };
    for (int round = 0; round < kRounds; ++round) pool.limit_threads(threads, outer);
    EXPECT_EQ(calls, 6 * kRounds);
  };
  const std::array callers{std::jthread(caller, 1), std::jthread(caller, 2),
                           std::jthread(caller, 4)};
}

}  // namespace
}  // namespace tilewright
