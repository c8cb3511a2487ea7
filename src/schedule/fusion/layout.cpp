#include "schedule/fusion/layout.h"

#include <algorithm>
#include <cmath>

#include "model/figures.h"
#include "model/traffic/link.h"
#include "schedule/fusion/geometry.h"
#include "schedule/fusion/tiling.h"

namespace tilewright::sched {
namespace {

bool may_lie_in(const Value& value, int memory) {
  return memory == value.offchip || std::ranges::count(value.hosts, memory) > 0;
}

class GroupBuilder {
 public:
  GroupBuilder(const Dataflow& flow, const Decision& decision,
               const std::function<int(int)>& home_of, Room free)
      : flow_(flow), decision_(decision), home_of_(home_of), group_{decision} {
    group_.free = std::move(free);
    group_.stages.resize(decision.last - decision.first + 1);
  }

  std::optional<Group> build() && {
    if (!cut() || !add_result() || !add_buffers()) return std::nullopt;
    for (int stage = 0; stage < std::ssize(group_.stages); ++stage) {
      if (!find_homes(stage)) return std::nullopt;
    }
    for (int stage = 0; stage < std::ssize(group_.stages); ++stage) {
      const Step& step = flow_.steps[decision_.first + stage];
      if (!step.opaque()) add_kernels(step, group_.stages[stage], step.layer, 0, 1);
    }
    return std::move(group_);
  }

 private:
  bool cut() {
    if (decision_.loops.empty())
      return decision_.first == decision_.last && !decision_.holds_weights;
    if (!can_fuse(flow_, decision_.first, decision_.last)) return false;
    for (const TileLoop& loop : decision_.loops) {
      std::optional<LoopCut> inner = cut_along(flow_, decision_.first, decision_.last, loop);
      if (!inner) return false;
      for (const LoopCut& outer : cuts_) {
        if (!can_nest(flow_, decision_.first, outer, *inner)) return false;
      }
      for (std::size_t stage = 0; stage < group_.stages.size(); ++stage) {
        group_.stages[stage].slicings.push_back(inner->stages[stage].slicing);
      }
      cuts_.push_back(std::move(*inner));
    }
    return true;
  }

  int result_home(int value) const {
    return decision_.result_memory == kNone ? flow_.values[value].offchip : decision_.result_memory;
  }

  bool add_result() {
    const std::vector<int> results = newborn(flow_, decision_.last);
    if (results.empty()) return decision_.result_memory == kNone;
    return std::ranges::all_of(results, [&](int id) {
      const Value& value = flow_.values[id];
      const int home = result_home(id);
      return may_lie_in(value, home) && (value.movable || home == value.offchip) &&
             take(group_.free, home, block_size(flow_, id, home));
    });
  }

  bool add_buffers() {
    std::vector<const LoopCut*> cuts;
    for (const LoopCut& cut : cuts_) cuts.push_back(&cut);
    const bool has_sums = !cuts.empty() && cuts.back()->cuts_reduction();
    for (int s = decision_.first; s < decision_.last + (has_sums ? 1 : 0); ++s) {
      const int id = s < decision_.last ? flow_.steps[s].accesses[0].value : flow_.steps[s].sums;
      const Value& value = flow_.values[id];
      const int memory = buffer_home(value, decision_.buffer_memory);
      Block& buffer = group_.buffers.emplace_back(
          Block{id, memory, window_of(value, s - decision_.first, cuts)});
      buffer.size = block_size(flow_, id, memory, buffer.window);
      if (!take(group_.free, memory, buffer.size)) return false;
    }
    if (has_sums) group_.stages.back().sums_home = group_.buffers.back().memory;
    return true;
  }

  bool find_homes(int index) {
    Stage& stage = group_.stages[index];
    const Step& step = flow_.steps[decision_.first + index];
    std::vector<int> dimensions;
    for (const Slicing& slicing : stage.slicings) dimensions.push_back(slicing.dimension);
    for (int o = 0; o < std::ssize(step.accesses); ++o) {
      const int id = step.accesses[o].value;
      const Value& value = flow_.values[id];
      int home = value.first < decision_.first ? home_of_(id)
                 : value.first == decision_.last
                     ? result_home(id)
                     : group_.buffers[value.first - decision_.first].memory;
      const bool holds = decision_.holds_weights && home == value.offchip;
      if (const int memory = holds ? holding_memory(flow_, step, o, dimensions) : kNone;
          memory != kNone) {
        home = memory;
        if (std::ranges::count(group_.held, id, &Block::value) == 0) {
          group_.held.push_back({id, home, value.shape, block_size(flow_, id, home)});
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
      kernel.layer.operands[0].bits = flow_.values[step.sums].bits;
    }
    kernel.problem = step.problem;
    kernel.problem.layer = kernel.layer;
    kernel.problem.layer.operands.resize(step.mapped);
    for (int o = 0; o < step.mapped; ++o) {
      const auto top = std::ranges::find(step.memories, stage.home_of(kernel, o));
      kernel.problem.tops.push_back(static_cast<int>(top - step.memories.begin()));
    }
    set_room(flow_, step, group_.free, kernel.problem);
  }

  const Dataflow& flow_;
  const Decision& decision_;
  const std::function<int(int)>& home_of_;
  Group group_;
  std::vector<LoopCut> cuts_;
};

}  // namespace

Room capacities_of(const Dataflow& flow) {
  Room room;
  for (const std::optional<Count>& arena : flow.arenas) room.push_back(arena.value_or(kUnlimited));
  return room;
}

Homes offchip_homes(const Dataflow& flow) {
  Homes homes;
  for (const Value& value : flow.values) homes.push_back(value.offchip);
  return homes;
}

Count block_size(const Dataflow& flow, int value, int memory, const std::vector<Count>& window) {
  const Count elements = flow.values[value].padded(memory, window);
  const Count unit = memory == flow.values[value].offchip ? kOffchipAlignmentBits : 8;
  return times(ceil_div(times(elements, flow.bits_in(value, memory)), unit), unit);
}

Count block_size(const Dataflow& flow, int value, int memory) {
  return block_size(flow, value, memory, flow.values[value].shape);
}

std::vector<Room> loads_of(const Dataflow& flow, const Homes& homes) {
  std::vector<Room> loads(flow.steps.size() + 2, Room(flow.memories.size()));
  for (int v = 0; v < std::ssize(flow.values); ++v) {
    const Value& value = flow.values[v];
    if (homes[v] == kNone || value.last == kNone) continue;
    const Count size = block_size(flow, v, homes[v]);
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

std::vector<int> newborn(const Dataflow& flow, int step) {
  std::vector<int> values = flow.steps[step].opaque_writes;
  if (!flow.steps[step].opaque()) values.push_back(flow.steps[step].accesses[0].value);
  std::erase_if(values, [&](int value) { return flow.values[value].first != step; });
  return values;
}

bool take(Room& room, int memory, Count bits) {
  if (room[memory] != kUnlimited) room[memory] -= bits;
  return room[memory] >= 0;
}

int buffer_home(const Value& value, int buffer_memory) {
  return may_lie_in(value, buffer_memory) ? buffer_memory : value.offchip;
}

int holding_memory(const Dataflow& flow, const Step& step, int operand,
                   const std::vector<int>& cut_dimensions) {
  const Value& value = flow.values[step.accesses[operand].value];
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
void set_room(const Dataflow& flow, const Step& step, const Room& free, Problem& problem) {
  for (int m = 0; m < std::ssize(problem.memories); ++m) {
    if (!flow.arenas[step.memories[m]]) continue;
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

std::optional<Group> lay_out_group(const Dataflow& flow, const Decision& decision,
                                   const std::function<int(int value)>& home_of, Room free) {
  return GroupBuilder(flow, decision, home_of, std::move(free)).build();
}

std::optional<Schedule> lay_out(const Dataflow& flow, const std::vector<Decision>& decisions,
                                Homes homes, const Room& capacities, int* refused) {
  for (const Decision& decision : decisions) {
    for (int s = decision.first; s <= decision.last; ++s) {
      for (const int value : newborn(flow, s)) {
        if (s < decision.last) homes[value] = kNone;
        if (s == decision.last && decision.result_memory != kNone) {
          homes[value] = decision.result_memory;
        }
      }
    }
  }
  Schedule schedule;
  for (int v = 0; v < std::ssize(homes); ++v) {
    if (flow.values[v].last == kNone) homes[v] = kNone;
    schedule.homes.push_back(
        {v, homes[v], flow.values[v].shape, homes[v] == kNone ? 0 : block_size(flow, v, homes[v])});
  }
  const std::vector<Room> loads = loads_of(flow, homes);
  for (const Decision& decision : decisions) {
    if (refused != nullptr) *refused = static_cast<int>(schedule.groups.size());
    Room free = capacities;
    for (int m = 0; m < flow.memory_count(); ++m) {
      if (!take(free, m, loads[decision.first][m])) return std::nullopt;
    }
    std::optional<Group> group = lay_out_group(
        flow, decision, [&](int value) { return homes[value]; }, std::move(free));
    if (!group) return std::nullopt;
    schedule.groups.push_back(std::move(*group));
  }
  return schedule;
}

std::vector<Decision> layer_by_layer(const Dataflow& flow) {
  std::vector<Decision> decisions;
  for (int s = 0; s < flow.step_count(); ++s) decisions.push_back({s, s});
  return decisions;
}

}  // namespace tilewright::sched
