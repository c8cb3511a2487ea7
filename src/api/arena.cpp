#include "tilewright/arena.h"

#include <fmt/format.h>

#include "api/boundary.h"
#include "memory/allocator/allocator.h"

namespace tilewright::api {
namespace {

AllocationProblem problem_of(const std::vector<Buffer>& buffers) {
  AllocationProblem problem;
  for (const Buffer& buffer : buffers) {
    for (const std::size_t input : buffer.may_overwrite) {
      if (input >= buffers.size()) {
        throw BadInput(fmt::format("buffer '{}' may overwrite buffer {}, but there are only {}",
                                   buffer.name, input, buffers.size()));
      }
      // An input that lives on after the output's first step must stay whole.
      if (buffers[input].last != buffer.first || input == problem.buffers.size()) continue;
      problem.sharing.push_back(
          {Share::in_place, static_cast<int>(input), static_cast<int>(problem.buffers.size())});
    }
    problem.buffers.push_back(
        {buffer.name, buffer.size, buffer.first, buffer.last, buffer.alignment, buffer.offset});
  }
  return problem;
}

}  // namespace

Arena plan_arena(const std::vector<Buffer>& buffers, const ArenaOptions& options) {
  check_time_limit(options.time_limit);
  return with_public_errors([&] {
    Allocation found =
        allocate(problem_of(buffers), {options.capacity, options.time_limit, options.stop});
    return Arena{std::move(found.offsets), found.arena, found.lower_bound, found.proven,
                 found.fit == Fit::fits};
  });
}

}  // namespace tilewright::api
