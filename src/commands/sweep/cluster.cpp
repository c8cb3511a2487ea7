#include "commands/sweep/cluster.h"

#include <memory>
#include <mutex>

#include "io/space/messages.h"

namespace tilewright {
namespace {

// A worker gets the same setup with every task, and reading it costs as much as a small design.
std::shared_ptr<const explore::Setup> remembered_setup(const std::string& line) {
  static std::mutex mutex;
  static std::string last_line;
  static std::shared_ptr<const explore::Setup> last;
  const std::scoped_lock lock(mutex);
  if (!last || line != last_line) {
    last = std::make_shared<const explore::Setup>(explore::read_setup(line));
    last_line = line;
  }
  return last;
}

}  // namespace

std::string answer_task(const std::string& setup, const std::string& task,
                        const std::atomic<bool>* stop) {
  const auto known = remembered_setup(setup);
  const auto [id, candidate, rivals] = explore::read_task(task);
  const auto outcome = assess(candidate, known->workloads, known->method, rivals, stop);
  return outcome ? explore::write_reply({id, *outcome}) : "";
}

}  // namespace tilewright
