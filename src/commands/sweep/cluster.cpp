#include "commands/sweep/cluster.h"

#include <memory>
#include <mutex>

#include "explore/precedents.h"
#include "io/space/messages.h"

namespace tilewright {
namespace {

// What a worker keeps from one task of a sweep to the next.
struct Remembered {
  explicit Remembered(const std::string& line) : setup(explore::read_setup(line)) {}

  const explore::Setup setup;
  explore::Precedents precedents;
};

// A worker gets the same setup with every task, and reading it costs as much as a small design.
std::shared_ptr<Remembered> remembered_for(const std::string& line) {
  static std::mutex mutex;
  static std::string last_line;
  static std::shared_ptr<Remembered> last;
  const std::scoped_lock lock(mutex);
  if (!last || line != last_line) {
    last = std::make_shared<Remembered>(line);
    last_line = line;
  }
  return last;
}

}  // namespace

std::string answer_task(const std::string& setup, const std::string& task,
                        const std::atomic<bool>* stop) {
  const auto known = remembered_for(setup);
  const auto [id, candidate, rivals] = explore::read_task(task);
  const auto outcome = explore::assess(
      {candidate, known->setup.workloads, known->setup.method, stop}, rivals, known->precedents);
  return outcome ? explore::write_reply({id, *outcome}) : "";
}

}  // namespace tilewright
