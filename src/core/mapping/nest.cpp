#include "core/mapping/nest.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilewright {
namespace {

template <class Named>
int find_named(const std::vector<Named>& known, const std::string& name, const char* kind,
               const Problem& problem, const SourceLocation& where) {
  std::vector<std::string> names;
  for (const Named& item : known) {
    if (item.name == name) return static_cast<int>(names.size());
    names.push_back(item.name);
  }
  throw BadInput(where, fmt::format("layer '{}' has no {} '{}'", problem.layer.name, kind, name),
                 suggest(name, names));
}

int level_of(const Problem& problem, const Loop& loop, const Nest& nest) {
  const SourceLocation where{nest.where.file, loop.line};
  const int level = loop.level.empty()
                        ? kNoLevel
                        : find_named(problem.memories, loop.level, "memory", problem, where);
  for (const NestLoop& outer : nest.loops) {
    if (outer.array != kInTime) continue;
    if ((outer.level == kNoLevel) == (level == kNoLevel) && outer.level <= level) continue;
    throw BadInput(where, "the levels of the loops do not follow the chip's memories",
                   "give every 'for' a 'level', outermost memory first, or give none");
  }
  return level;
}

void add_loop(const Problem& problem, const Loop& loop, Nest& nest) {
  const SourceLocation where{nest.where.file, loop.line};
  if (loop.factor < 1) {
    throw BadInput(where, fmt::format("the factor of '{}' is {}", loop.dimension, loop.factor),
                   "use factors of 1 or more");
  }
  const int array = loop.array.empty()
                        ? kInTime
                        : find_named(problem.arrays, loop.array, "array", problem, where);
  if (loop.factor == 1) return;
  const int d = find_named(problem.layer.dimensions, loop.dimension, "dimension", problem, where);
  const auto is_free = [&](const NestLoop& outer) {
    return outer.array == kInTime && !problem.layer.dimensions[outer.dimension].sequential;
  };
  if (problem.layer.dimensions[d].sequential &&
      (array != kInTime || std::ranges::any_of(nest.loops, is_free))) {
    throw Infeasible(where, fmt::format("the steps of '{}' follow one another", loop.dimension),
                     "loop over them in time, outside every other loop");
  }
  const int level = array == kInTime ? level_of(problem, loop, nest) : kNoLevel;
  nest.loops.push_back({d, loop.factor, array, level});
}

void add_mark(const Problem& problem, const Mark& mark, Nest& nest) {
  const SourceLocation where{nest.where.file, mark.line};
  const int memory = find_named(problem.memories, mark.memory, "memory", problem, where);
  const std::vector<int> operands = problem.operands_named(mark.operand);
  const auto is_role = [&](Role role) { return name_of(role) == mark.operand; };
  if (operands.empty() && std::ranges::none_of(kRoles, is_role)) {
    std::vector<std::string> names{"weight", "input", "output"};
    for (const Operand& operand : problem.layer.operands) names.push_back(operand.name);
    throw BadInput(where,
                   fmt::format("layer '{}' has no operand '{}'", problem.layer.name, mark.operand),
                   suggest(mark.operand, names));
  }
  for (const int o : operands) {
    const Role role = problem.layer.operands[o].role;
    if (!problem.memories[memory].holds[role]) {
      throw BadInput(where, fmt::format("'{}' does not hold the {}", mark.memory, name_of(role)),
                     "remove this mark, or add the role to the memory's 'holds'");
    }
    nest.marks[o].push_back({memory, static_cast<int>(nest.loops.size()), mark.slides, mark.line});
  }
}

// Puts an operand's marks in the order of its memories, and supplies the top one.
void order_marks(const Problem& problem, int operand, Nest& nest) {
  std::vector<NestMark>& marks = nest.marks[operand];
  std::ranges::stable_sort(marks, {}, &NestMark::memory);
  const int top = problem.holders(operand).front();
  if (marks.empty() || marks.front().memory != top) marks.insert(marks.begin(), {top, 0});
  const std::string& name = problem.layer.operands[operand].name;
  const auto loops_in_time = [&](int from, int to) {
    return std::any_of(nest.loops.begin() + from, nest.loops.begin() + to,
                       [](const NestLoop& loop) { return loop.array == kInTime; });
  };
  if (loops_in_time(0, marks.front().position)) {
    throw BadInput({nest.where.file, marks.front().line},
                   fmt::format("'{}' is the top memory of '{}', so it holds all of it",
                               problem.memories[top].name, name),
                   "move this 'keep' above every loop");
  }
  marks.front().position = 0;
  for (std::size_t i = 1; i < marks.size(); ++i) {
    const SourceLocation where{nest.where.file, marks[i].line};
    const std::string& lower = problem.memories[marks[i].memory].name;
    if (marks[i].memory == marks[i - 1].memory) {
      throw BadInput(where, fmt::format("'{}' keeps '{}' twice", lower, name), "remove one mark");
    }
    if (marks[i].position >= marks[i - 1].position) continue;
    if (loops_in_time(marks[i].position, marks[i - 1].position)) {
      throw BadInput(where,
                     fmt::format("'{}' keeps a larger tile of '{}' than '{}', which feeds it",
                                 lower, name, problem.memories[marks[i - 1].memory].name),
                     "put an operand's marks in the order of its memories");
    }
    marks[i].position = marks[i - 1].position;
  }
}

void require_cover(const Problem& problem, const Nest& nest) {
  std::vector<Count> covered(problem.layer.dimensions.size(), 1);
  for (const NestLoop& loop : nest.loops) {
    covered[loop.dimension] = times(covered[loop.dimension], loop.factor);
  }
  for (std::size_t d = 0; d < covered.size(); ++d) {
    const Dimension& dimension = problem.layer.dimensions[d];
    if (covered[d] >= dimension.size) continue;
    throw BadInput(nest.where,
                   fmt::format("the loops over '{}' cover {} of its {} in layer '{}'",
                               dimension.name, covered[d], dimension.size, problem.layer.name),
                   fmt::format("add a loop 'for: {{{}: {}}}'", dimension.name,
                               ceil_div(dimension.size, covered[d])));
  }
}

// A role where that is unambiguous, since it reads the same for every layer.
std::string label_of(const Problem& problem, int operand) {
  const Operand& own = problem.layer.operands[operand];
  const std::string role{name_of(own.role)};
  return problem.operands_named(role) == std::vector{operand} ? role : own.name;
}

}  // namespace

std::string overflow_of(const Problem& problem, const Nest& nest, int array) {
  Count used = 1;
  for (const NestLoop& loop : nest.loops) {
    if (loop.array == array) used = times(used, loop.factor);
  }
  if (used <= problem.arrays[array].size) return "";
  return fmt::format("the unrolling on '{}' needs {} positions, but it has {}",
                     problem.arrays[array].name, used, problem.arrays[array].size);
}

Nest resolve(const Problem& problem, const Mapping& mapping) {
  Nest nest = look_up(problem, mapping);
  for (int a = 0; a < std::ssize(problem.arrays); ++a) {
    const std::string cause = overflow_of(problem, nest, a);
    if (!cause.empty()) throw Infeasible(nest.where, cause, "unroll less, or enlarge the array");
  }
  return nest;
}

Nest look_up(const Problem& problem, const Mapping& mapping) {
  Nest nest;
  nest.where = mapping.where;
  nest.marks.resize(problem.layer.operands.size());
  for (const NestEntry& entry : mapping.nest) {
    if (const auto* loop = std::get_if<Loop>(&entry)) {
      add_loop(problem, *loop, nest);
    } else {
      add_mark(problem, std::get<Mark>(entry), nest);
    }
  }
  for (int o = 0; o < std::ssize(nest.marks); ++o) order_marks(problem, o, nest);
  require_cover(problem, nest);
  return nest;
}

Mapping to_mapping(const Problem& problem, const Nest& nest) {
  Mapping mapping{.layer = problem.layer.name, .nest = {}, .where = nest.where};
  const int operands = static_cast<int>(nest.marks.size());
  for (int position = 0; position <= std::ssize(nest.loops); ++position) {
    for (int m = 0; m < std::ssize(problem.memories); ++m) {
      for (int i = 1; i <= operands; ++i) {
        const int o = i % operands;  // The output comes last.
        for (const NestMark& mark : nest.marks[o]) {
          if (mark.position != position || mark.memory != m) continue;
          mapping.nest.emplace_back(
              Mark{problem.memories[m].name, label_of(problem, o), mark.slides, mark.line});
        }
      }
    }
    if (position == std::ssize(nest.loops)) break;
    const NestLoop& loop = nest.loops[position];
    mapping.nest.emplace_back(
        Loop{problem.layer.dimensions[loop.dimension].name, loop.factor,
             loop.array == kInTime ? "" : problem.arrays[loop.array].name, 0,
             loop.level == kNoLevel ? "" : problem.memories[loop.level].name});
  }
  return mapping;
}

}  // namespace tilewright
