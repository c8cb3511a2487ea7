#include "core/mapping/even_mapping.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilewright {
namespace {

bool in_time(const NestLoop& loop) { return loop.array == kInTime; }

// The first loop in time among [from, to) that moves the operand's tile, or null.
const NestLoop* moving_loop(const Operand& operand, const Nest& nest, int from, int to) {
  for (int i = from; i < to; ++i) {
    const NestLoop& loop = nest.loops[i];
    if (in_time(loop) && operand.index_with(loop.dimension) != nullptr) return &loop;
  }
  return nullptr;
}

// Calls back with each operand and each of its marks but the top one, which has no place to choose.
template <class Visit>
void for_each_lower_mark(const Problem& problem, const Nest& nest, const Visit& visit) {
  for (std::size_t o = 0; o < nest.marks.size(); ++o) {
    for (const NestMark& mark : std::span{nest.marks[o]}.subspan(1)) {
      visit(problem.layer.operands[o], mark);
    }
  }
}

// The position below all unrolling above a memory, if no tile from that memory down minds it.
int below_unrolling(const Problem& problem, const Nest& nest, int memory) {
  int position = 0;
  for (int i = 0; i < std::ssize(nest.loops); ++i) {
    const NestLoop& loop = nest.loops[i];
    if (!in_time(loop) && loop.array < problem.arrays_above[memory]) position = i + 1;
  }
  bool minded = false;
  for_each_lower_mark(problem, nest, [&](const Operand& operand, const NestMark& mark) {
    minded = minded || (mark.memory >= memory &&
                        moving_loop(operand, nest, mark.position, position) != nullptr);
  });
  return minded ? 0 : position;
}

std::vector<int> starts_from_marks(const Problem& problem, const Nest& nest) {
  const int memories = static_cast<int>(problem.memories.size());
  std::vector<int> starts(memories + 1, -1);
  starts.front() = 0;
  starts.back() = static_cast<int>(nest.loops.size());
  for_each_lower_mark(problem, nest, [&](const Operand& /*operand*/, const NestMark& mark) {
    starts[mark.memory] = std::max(starts[mark.memory], mark.position);
  });
  int lowest = 0;
  for (int m = 1; m < memories; ++m) {
    const bool below_array = problem.arrays_above[m] > problem.arrays_above[m - 1];
    const int unrolled = below_array ? below_unrolling(problem, nest, m) : 0;
    if (starts[m] < 0 && unrolled <= lowest) continue;
    starts[m] = lowest = std::max({lowest, starts[m], unrolled});
  }
  // A memory that nothing places owns no loop.
  for (int m = memories - 1; m > 0; --m) {
    if (starts[m] < 0) starts[m] = starts[m + 1];
  }
  return starts;
}

// A dimension's loops, without their levels.
std::vector<NestLoop> digits_of(const Nest& nest, int dimension) {
  std::vector<NestLoop> digits;
  for (const NestLoop& loop : nest.loops) {
    if (loop.dimension == dimension) digits.push_back({dimension, loop.factor, loop.array});
  }
  return digits;
}

// Only in a window does it matter which indices go to which unit.
std::string why_unrolled_elsewhere(const Problem& problem, const Nest& nest) {
  const Nest even = raise_marks(problem, to_levels(problem, nest));
  const bool boxes = std::ranges::any_of(problem.memories, [](const Memory& memory) {
    return memory.assume.strided_space == StridedTile::box;
  });
  const auto is_long = [&](const Term& term) {
    return boxes || problem.layer.dimensions[term.dimension].size > 1;
  };
  for (const Operand& operand : problem.layer.operands) {
    for (const Index& index : operand.indices) {
      const bool clipped = index.terms.size() > 1 && (index.pad_before > 0 || index.extent);
      if (!clipped && std::ranges::count_if(index.terms, is_long) < 2) continue;
      for (const Term& term : index.terms) {
        if (digits_of(nest, term.dimension) == digits_of(even, term.dimension)) continue;
        return fmt::format(
            "'{}' is unrolled elsewhere than between the levels around its array, which changes "
            "the windows of '{}'",
            problem.layer.dimensions[term.dimension].name, operand.name);
      }
    }
  }
  return "";
}

// For each memory, how many loops stand above its level; and last, how many there are in all.
// Where the loops name no levels, a level starts at its memory's lowest mark, or below the
// unrolling above it if that changes no tile.
std::vector<int> level_starts(const Problem& problem, const Nest& nest) {
  const auto has_level = [](const NestLoop& loop) { return loop.level != kNoLevel; };
  if (std::ranges::none_of(nest.loops, has_level)) return starts_from_marks(problem, nest);
  std::vector<int> starts;
  for (int m = 0; m <= std::ssize(problem.memories); ++m) {
    const auto first =
        std::ranges::find_if(nest.loops, [&](const NestLoop& loop) { return loop.level >= m; });
    starts.push_back(static_cast<int>(first - nest.loops.begin()));
  }
  return starts;
}

// Where the mark of `child` stands and whether it slides, under the chip's assumptions.
// `starts` gives, for each memory, how many of the loops stand above its level. `parent` is the
// memory above that keeps the operand.
NestMark raise_mark(const Problem& problem, std::span<const NestLoop> loops,
                    std::span<const int> starts, int operand, int parent, int child) {
  const Operand& held = problem.layer.operands[operand];
  const int limit = problem.assume.reuse_across_levels ? 0 : starts[parent];
  NestMark mark{.memory = child, .position = starts[child]};
  int above = mark.position - 1;
  for (; above >= 0; --above) {
    if (!in_time(loops[above])) continue;
    if (above < limit || held.index_with(loops[above].dimension) != nullptr) break;
    mark.position = above;
  }
  const Index* window = above < 0 ? nullptr : held.index_with(loops[above].dimension);
  if (window == nullptr || window->terms.size() < 2) return mark;
  if (!problem.memories[child].assume.keeps_overlap) return mark;
  const bool rose = mark.position < starts[child];
  const bool spread =
      std::any_of(loops.begin() + above, loops.begin() + starts[child], [&](const NestLoop& loop) {
        return !in_time(loop) && held.index_with(loop.dimension) == window;
      });
  mark.slides = above >= limit && (!rose || problem.memories[parent].assume.overlap_after_reuse) &&
                (!spread || problem.assume.overlap_across_arrays);
  return mark;
}

}  // namespace

EvenMapping blank_even_mapping(const Problem& problem) {
  EvenMapping mapping;
  mapping.memories.resize(problem.memories.size());
  mapping.arrays.resize(problem.arrays.size());
  for (int o = 0; o < std::ssize(problem.layer.operands); ++o) {
    for (const int m : problem.holders(o)) mapping.memories[m].keeps.set(o);
  }
  return mapping;
}

Nest raise_marks(const Problem& problem, const EvenMapping& mapping) {
  Nest nest;
  nest.where = mapping.where;
  const auto append = [&](const std::vector<NestLoop>& loops, int array, int level) {
    for (const NestLoop& loop : loops) {
      if (loop.factor > 1) nest.loops.push_back({loop.dimension, loop.factor, array, level});
    }
  };
  std::vector<int> starts;
  int a = 0;
  for (int m = 0; m < std::ssize(problem.memories); ++m) {
    for (; a < problem.arrays_above[m]; ++a) append(mapping.arrays[a], a, kNoLevel);
    starts.push_back(static_cast<int>(nest.loops.size()));
    append(mapping.memories[m].loops, kInTime, m);
  }
  for (; a < std::ssize(problem.arrays); ++a) append(mapping.arrays[a], a, kNoLevel);

  for (int o = 0; o < std::ssize(problem.layer.operands); ++o) {
    std::vector<NestMark>& marks = nest.marks.emplace_back();
    for (const int m : problem.holders(o)) {
      if (marks.empty()) {
        marks.push_back({.memory = m});
      } else if (mapping.memories[m].keeps[o]) {
        marks.push_back(raise_mark(problem, nest.loops, starts, o, marks.back().memory, m));
      }
    }
  }
  return nest;
}

std::string why_uneven(const Problem& problem, const Nest& nest) {
  const std::vector<int> starts = level_starts(problem, nest);
  std::string why;
  for_each_lower_mark(problem, nest, [&](const Operand& operand, const NestMark& mark) {
    const auto [from, to] = std::minmax(mark.position, starts[mark.memory]);
    const NestLoop* loop = moving_loop(operand, nest, from, to);
    if (loop == nullptr || !why.empty()) return;
    why = fmt::format(
        "'{}' keeps '{}' {} the loop over '{}', but its level starts {} that loop",
        problem.memories[mark.memory].name, operand.name, from == mark.position ? "above" : "below",
        problem.layer.dimensions[loop->dimension].name, from == mark.position ? "below" : "above");
  });
  return why.empty() ? why_unrolled_elsewhere(problem, nest) : why;
}

EvenMapping to_levels(const Problem& problem, const Nest& nest) {
  const std::vector<int> starts = level_starts(problem, nest);
  EvenMapping mapping{std::vector<EvenLevel>(problem.memories.size()),
                      std::vector<std::vector<NestLoop>>(problem.arrays.size()), nest.where};
  int m = 0;
  for (int i = 0; i < std::ssize(nest.loops); ++i) {
    while (starts[m + 1] <= i) ++m;
    const NestLoop& loop = nest.loops[i];
    (in_time(loop) ? mapping.memories[m].loops : mapping.arrays[loop.array]).push_back(loop);
  }
  for (std::size_t o = 0; o < nest.marks.size(); ++o) {
    for (const NestMark& mark : nest.marks[o]) mapping.memories[mark.memory].keeps.set(o);
  }
  return mapping;
}

}  // namespace tilewright
