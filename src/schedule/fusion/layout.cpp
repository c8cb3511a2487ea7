#include "schedule/fusion/layout.h"

#include <algorithm>
#include <cmath>

#include "model/figures.h"
#include "schedule/fusion/geometry.h"
#include "schedule/fusion/tiling.h"

namespace tilewright::schedule {
namespace {

bool may_lie_in(const Value& value, int memory) {
  return memory == value.offchip || std::ranges::count(value.hosts, memory) > 0;
}

class GroupBuilder {
 public:
  GroupBuilder(const StepGraph& graph, const Decision& decision,
               const std::function<int(int)>& home_of, Room free)
      : graph_(graph), decision_(decision), home_of_(home_of), group_{decision} {
    group_.free = std::move(free);
    group_.stages.resize(decision.last - decision.first + 1);
  }

  std::optional<Group> build(Detail detail) && {
    if (!cut() || !add_result() || !add_buffers()) return std::nullopt;
    for (int stage = 0; stage < std::ssize(group_.stages); ++stage) {
      if (!find_homes(stage)) return std::nullopt;
    }
    for (int stage = 0; detail == Detail::kernels && stage < std::ssize(group_.stages); ++stage) {
      const Step& step = graph_.steps[decision_.first + stage];
      if (!step.opaque()) add_kernels(step, group_.stages[stage], step.layer, 0, 1);
    }
    return std::move(group_);
  }

 private:
  bool cut() {
    if (decision_.loops.empty())
      return decision_.first == decision_.last && !decision_.holds_weights;
    if (!can_fuse(graph_, decision_.first, decision_.last)) return false;
    for (const TileLoop& loop : decision_.loops) {
      std::optional<LoopCut> inner = cut_along(graph_, decision_.first, decision_.last, loop);
      if (!inner) return false;
      for (const LoopCut& outer : cuts_) {
        if (!can_nest(graph_, decision_.first, outer, *inner)) return false;
      }
      for (std::size_t stage = 0; stage < group_.stages.size(); ++stage) {
        group_.stages[stage].slicings.push_back(inner->stages[stage].slicing);
      }
      cuts_.push_back(std::move(*inner));
    }
    return true;
  }

  int result_home(int value) const {
    return decision_.result_memory == kNone ? graph_.values[value].offchip
                                            : decision_.result_memory;
  }

  bool add_result() {
    const std::vector<int> results = newborn(graph_, decision_.last);
    if (results.empty()) return decision_.result_memory == kNone;
    return std::ranges::all_of(results, [&](int id) {
      const Value& value = graph_.values[id];
      const int home = result_home(id);
      return may_lie_in(value, home) && (value.movable || home == value.offchip) &&
             take(group_.free, home, block_size(graph_, id, home));
    });
  }

  bool add_buffers() {
    std::vector<const LoopCut*> cuts;
    for (const LoopCut& cut : cuts_) cuts.push_back(&cut);
    const bool has_sums = !cuts.empty() && cuts.back()->cuts_reduction();
    for (int s = decision_.first; s < decision_.last + (has_sums ? 1 : 0); ++s) {
      const int id = s < decision_.last ? graph_.steps[s].accesses[0].value : graph_.steps[s].sums;
      const Value& value = graph_.values[id];
      const int memory = buffer_home(value, decision_.buffer_memory);
      Block& buffer = group_.buffers.emplace_back(
          Block{id, memory, window_of(value, s - decision_.first, cuts)});
      buffer.size = block_size(graph_, id, memory, buffer.window);
      if (!take(group_.free, memory, buffer.size)) return false;
    }
    if (has_sums) group_.stages.back().sums_home = group_.buffers.back().memory;
    return true;
  }

  bool find_homes(int index) {
    Stage& stage = group_.stages[index];
    const Step& step = graph_.steps[decision_.first + index];
    std::vector<int> dimensions;
    for (const Slicing& slicing : stage.slicings) dimensions.push_back(slicing.dimension);
    for (int o = 0; o < std::ssize(step.accesses); ++o) {
      const int id = step.accesses[o].value;
      const Value& value = graph_.values[id];
      int home = value.first < decision_.first ? home_of_(id)
                 : value.first == decision_.last
                     ? result_home(id)
                     : group_.buffers[value.first - decision_.first].memory;
      const bool holds = decision_.holds_weights && home == value.offchip;
      if (const int memory = holds ? holding_memory(graph_, step, o, dimensions) : kNone;
          memory != kNone) {
        home = memory;
        if (std::ranges::count(group_.held, id, &Block::value) == 0) {
          group_.held.push_back({id, home, value.shape, block_size(graph_, id, home)});
          if (!take(group_.free, home, group_.held.back().size)) return false;
        }
      }
      stage.homes.push_back(home);
    }
    return true;
  }

  void add_kernels(const Step& step, Stage& stage, const Layer& layer, std::size_t loop,
                   Count runs) const {
    if (loop < stage.slicings.size()) {
      for (const Span& span : stage.slicings[loop].spans) {
        Layer tile = layer;
        const bool real = span.size > 0 && narrow(tile, stage.slicings[loop].dimension,
                                                  {span.first, span.first + span.size});
        add_kernels(step, stage, tile, loop + 1, real ? runs * span.tiles : 0);
      }
      return;
    }
    Kernel& kernel = stage.kernels.emplace_back(Kernel{runs});
    if (runs == 0) return;
    kernel.layer = layer;
    if (step.mapped == 0) return;
    if (stage.sums_home != kNone) {
      const std::size_t parts = stage.slicings.back().spans.size();
      const std::size_t part = (stage.kernels.size() - 1) % parts;
      kernel.resumes = part > 0;
      kernel.suspends = part + 1 < parts;
    }
    if (kernel.suspends) {
      kernel.layer.operands.resize(step.mapped);
      kernel.layer.operands[0].bits = graph_.values[step.sums].bits;
    }
    kernel.problem = step.problem;
    kernel.problem.layer = kernel.layer;
    kernel.problem.layer.operands.resize(step.mapped);
    for (int o = 0; o < step.mapped; ++o) {
      const auto top = std::ranges::find(step.memories, stage.home_of(kernel, o));
      kernel.problem.tops.push_back(static_cast<int>(top - step.memories.begin()));
    }
    set_room(graph_, step, group_.free, kernel.problem);
  }

  const StepGraph& graph_;
  const Decision& decision_;
  const std::function<int(int)>& home_of_;
  Group group_;
  std::vector<LoopCut> cuts_;
};

}  // namespace

Room capacities_of(const StepGraph& graph) {
  Room room;
  for (const std::optional<Count>& arena : graph.arenas) room.push_back(arena.value_or(kUnlimited));
  return room;
}

Homes offchip_homes(const StepGraph& graph) {
  Homes homes;
  for (const Value& value : graph.values) homes.push_back(value.offchip);
  return homes;
}

Count block_size(const StepGraph& graph, int value, int memory, const std::vector<Count>& window) {
  const Count elements = graph.values[value].padded(memory, window);
  const Count unit = memory == graph.values[value].offchip ? kOffchipAlignmentBits : 8;
  return round_up(times(elements, graph.bits_in(value, memory)), unit);
}

Count block_size(const StepGraph& graph, int value, int memory) {
  return block_size(graph, value, memory, graph.values[value].shape);
}

std::vector<Room> loads_of(const StepGraph& graph, const Homes& homes) {
  std::vector<Room> loads(graph.steps.size() + 2, Room(graph.memories.size()));
  for (int v = 0; v < std::ssize(graph.values); ++v) {
    const Value& value = graph.values[v];
    if (homes[v] == kNone || value.last == kNone) continue;
    const Count size = block_size(graph, v, homes[v]);
    loads[value.first + 1][homes[v]] = plus(loads[value.first + 1][homes[v]], size);
    loads[value.last + 1][homes[v]] = plus(loads[value.last + 1][homes[v]], -size);
  }
  loads.pop_back();
  for (std::size_t s = 1; s < loads.size(); ++s) {
    for (std::size_t m = 0; m < loads[s].size(); ++m)
      loads[s][m] = plus(loads[s][m], loads[s - 1][m]);
  }
  return loads;
}

std::vector<int> newborn(const StepGraph& graph, int step) {
  std::vector<int> values = graph.steps[step].opaque_writes;
  if (!graph.steps[step].opaque()) values.push_back(graph.steps[step].accesses[0].value);
  std::erase_if(values, [&](int value) { return graph.values[value].first != step; });
  return values;
}

bool take(Room& room, int memory, Count bits) {
  if (room[memory] != kUnlimited) room[memory] -= bits;
  return room[memory] >= 0;
}

int buffer_home(const Value& value, int buffer_memory) {
  return may_lie_in(value, buffer_memory) ? buffer_memory : value.offchip;
}

int holding_memory(const StepGraph& graph, const Step& step, int operand,
                   const std::vector<int>& cut_dimensions) {
  const Value& value = graph.values[step.accesses[operand].value];
  const Operand& read = step.layer.operands[operand];
  const auto varies = [&](int dimension) { return read.index_with(dimension) != nullptr; };
  if (value.storage != Storage::constant || value.hosts.empty() ||
      std::ranges::any_of(cut_dimensions, varies) ||
      elements_touched(step.layer, read) != value.elements()) {
    return kNone;
  }
  return value.hosts.front();
}

// The mapper counts an operand's whole tile in its top memory, where the value already has room.
void set_room(const StepGraph& graph, const Step& step, const Room& free, Problem& problem) {
  for (int m = 0; m < std::ssize(problem.memories); ++m) {
    if (!graph.arenas[step.memories[m]]) continue;
    Count room = free[step.memories[m]];
    for (int o = 0; o < std::ssize(problem.tops) && room != kUnlimited; ++o) {
      if (problem.tops[o] != m) continue;
      room = plus(room, times(tensor_elements(problem, o, m), problem.bits_in(m, o, false)));
    }
    Memory& memory = problem.memories[m];
    const bool whole = room == kUnlimited || memory.buffering == 1;
    memory.size =
        whole ? room : static_cast<Count>(std::ceil(static_cast<double>(room) * memory.buffering));
  }
}

std::optional<Group> lay_out_group(const StepGraph& graph, const Decision& decision,
                                   const std::function<int(int value)>& home_of, Room free,
                                   Detail detail) {
  return GroupBuilder(graph, decision, home_of, std::move(free)).build(detail);
}

std::optional<Schedule> lay_out(const StepGraph& graph, const std::vector<Decision>& decisions,
                                Homes homes, const Room& capacities, int* refused, Detail detail) {
  for (const Decision& decision : decisions) {
    for (int s = decision.first; s <= decision.last; ++s) {
      for (const int value : newborn(graph, s)) {
        if (s < decision.last) homes[value] = kNone;
        if (s == decision.last && decision.result_memory != kNone) {
          homes[value] = decision.result_memory;
        }
      }
    }
  }
  Schedule schedule;
  for (int v = 0; v < std::ssize(homes); ++v) {
    if (graph.values[v].last == kNone) homes[v] = kNone;
    schedule.homes.push_back({v, homes[v], graph.values[v].shape,
                              homes[v] == kNone ? 0 : block_size(graph, v, homes[v])});
  }
  const std::vector<Room> loads = loads_of(graph, homes);
  for (const Decision& decision : decisions) {
    if (refused != nullptr) *refused = static_cast<int>(schedule.groups.size());
    Room free = capacities;
    for (int m = 0; m < graph.memory_count(); ++m) {
      if (!take(free, m, loads[decision.first][m])) return std::nullopt;
    }
    std::optional<Group> group = lay_out_group(
        graph, decision, [&](int value) { return homes[value]; }, std::move(free), detail);
    if (!group) return std::nullopt;
    schedule.groups.push_back(std::move(*group));
  }
  return schedule;
}

std::vector<Decision> layer_by_layer(const StepGraph& graph) {
  std::vector<Decision> decisions;
  for (int s = 0; s < graph.step_count(); ++s) decisions.push_back({s, s});
  return decisions;
}

std::vector<TileSlot> slots_of(const StepGraph& graph, const Step& step, const Problem& problem,
                               const Traffic& traffic) {
  std::vector<TileSlot> slots;
  for (int o = 0; o < step.mapped; ++o) {
    for (const Holding& holding : traffic.operands[o]) {
      const int memory = step.memories[holding.memory];
      const bool in_place = holding.memory == problem.tops[o] &&
                            holding.bits <= problem.bits_in(holding.memory, o, false);
      if (in_place || holding.bits == 0 || holding.tile == 0) continue;
      const int unit = graph.memories[memory].size_in_elements ? 1 : holding.bits;
      slots.push_back({o, memory, 0, times(holding.tile, unit)});
    }
  }
  return slots;
}

}  // namespace tilewright::schedule
