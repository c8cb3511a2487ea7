#include "schedule/search/borrowed_nest.h"

#include <algorithm>

#include "model/traffic/traffic.h"
#include "model/validity.h"

namespace tilewright::schedule {
namespace {

// Arrays keep what they can, and then the inner loops. Returns what is left of each dimension.
std::vector<Count> cut_down(const Layer& layer, Nest& nest) {
  std::vector<Count> left;
  for (const Dimension& dimension : layer.dimensions) left.push_back(dimension.size);
  for (const bool unrolled : {true, false}) {
    for (auto loop = nest.loops.rbegin(); loop != nest.loops.rend(); ++loop) {
      if ((loop->array != kInTime) != unrolled) continue;
      loop->factor = std::min(loop->factor, left[loop->dimension]);
      left[loop->dimension] = ceil_div(left[loop->dimension], loop->factor);
    }
  }
  return left;
}

void resize(const Layer& layer, Nest& nest) {
  const std::vector<Count> left = cut_down(layer, nest);
  std::vector<NestLoop> loops;
  for (int d = 0; d < std::ssize(left); ++d) {
    if (left[d] > 1) loops.push_back({d, left[d]});
  }
  std::vector<int> positions{static_cast<int>(loops.size())};
  for (const NestLoop& loop : nest.loops) {
    if (loop.factor > 1) loops.push_back(loop);
    positions.push_back(static_cast<int>(loops.size()));
  }
  nest.loops = std::move(loops);
  for (std::vector<NestMark>& marks : nest.marks) {
    for (NestMark& mark : marks) mark.position = positions[mark.position];
  }
}

}  // namespace

std::optional<MappedLayer> borrow_nest(const MapRequest& request, const MapOptions& options,
                                       Nest nest) {
  const auto& [problem, constraints] = request;
  const auto owned = [](const NestLoop& loop) { return loop.level != kNoLevel; };
  if (constraints.even || constraints.divisors || !constraints.loops.empty() ||
      !constraints.marks.empty() || std::ranges::any_of(nest.loops, owned) ||
      std::ranges::any_of(problem.layer.dimensions, &Dimension::sequential)) {
    return std::nullopt;
  }
  resize(problem.layer, nest);
  for (std::size_t o = 0; o < nest.marks.size(); ++o) {
    std::vector<NestMark>& marks = nest.marks[o];
    const int top = problem.tops[o];
    if (marks.front().memory > top) return std::nullopt;
    std::erase_if(marks, [&](const NestMark& mark) { return mark.memory <= top; });
    marks.insert(marks.begin(), {top});
  }
  try {
    nest = resolve(problem, to_mapping(problem, nest));
    Traffic traffic = count_traffic(problem, nest);
    if (!violations_of(problem, nest, traffic, constraints).empty()) return std::nullopt;
    MappedLayer borrowed{nest, price(problem, nest, std::move(traffic))};
    borrowed.value = value_of(options, problem, borrowed.cost);
    return borrowed;
  } catch (const Error&) {
    return std::nullopt;  // The search takes over.
  }
}

}  // namespace tilewright::schedule
