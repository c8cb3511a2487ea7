#pragma once

// A sweep whose designs are assessed elsewhere. The books stay here, and the setup, the tasks and
// the replies cross as lines that need no file; python/tilewright/_dask.py carries them for Dask.

#include <atomic>
#include <functional>
#include <optional>
#include <string>

namespace tilewright {

struct RemoteSweep {
  std::string setup;
  std::function<std::optional<std::string>()> next_task;  // Empty when none is left.
  std::function<void(const std::string& reply)> finish;
  std::function<bool()> goes_on;  // To be asked often, as it also tells of the progress.
};

// Returns when every task has its reply, or the sweep does not go on.
using Cluster = std::function<void(const RemoteSweep&)>;

// What a worker does: the reply to a task. Empty when `stop` was set.
std::string answer_task(const std::string& setup, const std::string& task,
                        const std::atomic<bool>* stop = nullptr);

}  // namespace tilewright
