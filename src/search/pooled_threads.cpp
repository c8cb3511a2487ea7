// Workers as tasks of oneTBB's pool.

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "search/threads.h"

namespace tilewright {

int usable_threads(int wanted) {
  const int most = tbb::this_task_arena::max_concurrency();
  return wanted > 0 ? std::min(wanted, most) : most;
}

void limit_threads(int threads, const std::function<void()>& work) {
  tbb::task_arena(usable_threads(threads)).execute(work);
}

void run_workers(int count, Waiting waiting, const std::function<void()>& worker) {
  const auto run = [&] { tbb::parallel_for(0, count, [&](int /*index*/) { worker(); }); };
  if (waiting == Waiting::stays) return tbb::this_task_arena::isolate(run);
  run();
}

}  // namespace tilewright
