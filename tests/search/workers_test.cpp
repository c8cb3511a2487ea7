#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "search/budget.h"
#include "search/threads.h"

namespace tilewright {
namespace {

TEST(Workers, EachRunsOnceAndSoDoTheirs) {
  std::atomic<int> calls = 0;
  run_workers(2, Waiting::helps, [&] { run_workers(3, Waiting::stays, [&] { ++calls; }); });
  run_workers(0, Waiting::helps, [&] { ++calls; });
  EXPECT_EQ(calls, 6);
}

TEST(Workers, KeepToTheInnermostLimit) {
  const int all = usable_threads();
  EXPECT_EQ(usable_threads(all + 1), all);
  limit_threads(1, [] {
    run_workers(2, Waiting::helps, [] { EXPECT_EQ(usable_threads(), 1); });
    limit_threads(2, [] { EXPECT_EQ(usable_threads(), 1); });
  });
  EXPECT_EQ(usable_threads(), all);
}

TEST(Workers, PassOnAnException) {
  const auto fail = [] {
    run_workers(3, Waiting::stays, [] { throw std::range_error("worker"); });
  };
  EXPECT_THROW(limit_threads(0, fail), std::range_error);
}

#ifndef TILEWRIGHT_RACES  // ThreadSanitizer allows no new thread after such a fork.
// Returns once every thread runs a worker, which does nothing but charge a budget.
void gather_all_threads() {
  const int threads = usable_threads();
  Budget budget(std::nullopt, kDefaultWork, nullptr);
  std::atomic<int> begun = 0;
  run_workers(threads, Waiting::stays, [&] {
    for (++begun; begun < threads; std::this_thread::yield()) budget.charge(1);
  });
}

TEST(WorkersDeathTest, TheChildOfAForkGetsThreadsOfItsOwnAndCanExit) {
  gather_all_threads();
  const auto child = [] {
    gather_all_threads();
    std::exit(0);
  };
  EXPECT_EXIT(child(), ::testing::ExitedWithCode(0), "");
}
#else
extern "C" const char* __tsan_default_options() { return "halt_on_error=1"; }

// If workers were serialised, or reports were hidden, every other test would pass in vain.
TEST(WorkersDeathTest, ThreadSanitizerFindsARaceBetweenThem) {
  const auto race = [] {
    // ThreadSanitizer can miss two writes at one instant. So the workers take turns, through
    // relaxed atomics, which it does not count as synchronisation.
    constexpr auto kRelaxed = std::memory_order_relaxed;
    std::atomic<int> started = 0;
    std::atomic<int> written = 0;
    volatile int unguarded = 0;
    run_workers(2, Waiting::stays, [&] {
      const int turn = started.fetch_add(1, kRelaxed);
      while (started.load(kRelaxed) < 2 || written.load(kRelaxed) < turn) continue;
      unguarded = turn;
      written.fetch_add(1, kRelaxed);
      while (written.load(kRelaxed) < 2) continue;
    });
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // The pool may have its threads already.
  EXPECT_DEATH(race(), "ThreadSanitizer: data race");
}
#endif

}  // namespace
}  // namespace tilewright
