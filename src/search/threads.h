#pragma once

#include <functional>

// How the searches share the cores. A search starts a few workers, which draw tasks from a counter
// of their own. Workers may start workers, and all keep to the innermost limit_threads().
// A short run would lose by threads, so a process starts none in its first 10 ms of searching.
namespace tilewright {

// `wanted`, or all that this thread may use if that is less or `wanted` is 0.
int usable_threads(int wanted = 0);

// Runs `work`, with at most `threads` threads for all the workers that it starts.
void limit_threads(int threads, const std::function<void()>& work);

// What the caller does while its last workers finish.
enum class Waiting {
  helps,  // It joins in the work of its workers' workers.
  stays   // It takes on nothing else, so it returns as soon as they end.
};

// Calls `worker` `count` times, at once as far as threads are free. It returns when all have
// ended, and passes on an exception of one.
void run_workers(int count, Waiting waiting, const std::function<void()>& worker);

// Until threads have started, only a running worker can see that their time has come. So it calls
// this now and then, as Budget::charge() does.
void start_threads_if_due();

}  // namespace tilewright
