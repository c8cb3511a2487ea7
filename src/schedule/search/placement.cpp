#include "schedule/search/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "memory/allocator/allocator.h"
#include "memory/checker.h"

namespace tilewright::schedule {
namespace {

constexpr std::int64_t kPlacementWork = 200'000'000;

// A block or a tile through time, in which each kernel is one moment.
template <class Offset>
struct Item {
  std::string name;
  int memory = 0;
  Count size = 0;
  Count first = 0;
  Count last = 0;
  Offset* offset = nullptr;
  bool lasting = false;  // A constant or a variable in its home.
  bool tile = false;
  bool activation = false;
};

template <class AnySchedule>
auto items_of(const StepGraph& graph, AnySchedule& schedule) {
  std::vector<Item<std::conditional_t<std::is_const_v<AnySchedule>, const Count, Count>>> items;
  std::vector<Count> starts;  // Per step, of its group; so are the ends.
  std::vector<Count> ends;
  Count now = 0;
  const auto add_block = [&](auto& block, Count first, Count last, bool home) {
    const Value& value = graph.values[block.value];
    const bool activation = value.storage == Storage::activation;
    items.push_back({value.name, block.memory, block.size, first, last, &block.offset,
                     home && !activation, false, activation});
  };
  for (auto& group : schedule.groups) {
    const Count start = now++;
    for (std::size_t s = 0; s < group.stages.size(); ++s) {
      for (auto& kernel : group.stages[s].kernels) {
        for (auto& slot : kernel.slots) {
          const bool spilled = slot.memory == group.stages[s].home_of(kernel, slot.operand);
          items.push_back({fmt::format("the tile of '{}' in '{}'",
                                       kernel.layer.operands[slot.operand].name, kernel.layer.name),
                           slot.memory, slot.size, now, now, &slot.offset, false, true, spilled});
        }
        ++now;
      }
    }
    for (auto& block : group.buffers) add_block(block, start, now - 1, false);
    for (auto& block : group.held) add_block(block, start, now - 1, false);
    starts.resize(group.decision.last + 1, start);
    ends.resize(group.decision.last + 1, now - 1);
  }
  ends.push_back(now);
  for (auto& block : schedule.homes) {
    const Value& value = graph.values[block.value];
    if (block.memory == kNone) continue;
    add_block(block, value.first == kNone ? 0 : starts[value.first], ends[value.last], true);
  }
  std::erase_if(items, [](const auto& item) { return item.size == 0; });
  return items;
}

template <class Offset>
Buffer buffer_of(const Item<Offset>& item, Count unit) {
  return {item.name, ceil_div(item.size, unit), item.first, item.last};
}

// Constants go first, one after another, and the allocator packs the rest above them.
bool place_in_arena(const std::vector<Item<Count>*>& items, Count capacity, bool smallest) {
  Count base = 0;
  Count unit = kOffchipAlignmentBits;
  std::vector<Item<Count>*> passing;
  for (Item<Count>* item : items) {
    if (item->lasting) *item->offset = std::exchange(base, plus(base, item->size));
    if (!item->lasting) passing.push_back(item);
    if (!smallest || !item->tile) unit = std::gcd(unit, item->size);
  }
  if (base > capacity) return false;
  AllocationProblem problem;
  for (const Item<Count>* item : passing) {
    problem.buffers.push_back(buffer_of(*item, unit));
    if (!item->tile) problem.buffers.back().alignment = ceil_div(8, unit);
  }
  const Count room = (capacity - base) / unit;
  Budget budget(std::nullopt, kPlacementWork, nullptr);
  const Allocation allocation =
      allocate(problem, smallest ? std::nullopt : std::optional(room), budget);
  for (std::size_t i = 0; i < passing.size(); ++i) {
    *passing[i]->offset = plus(base, times(allocation.offsets[i], unit));
  }
  return allocation.arena <= room;
}

// Only one kernel at a time has anything here, and the mapper has made its tiles fit.
void stack(const std::vector<Item<Count>*>& items) {
  Count moment = kNone;
  Count top = 0;
  for (Item<Count>* item : items) {
    if (std::exchange(moment, item->first) != item->first) top = 0;
    *item->offset = std::exchange(top, top + item->size);
  }
}

}  // namespace

int place(const StepGraph& graph, const Room& capacities, Schedule& schedule) {
  std::vector<Item<Count>> items = items_of(graph, schedule);
  for (int m = 0; m < graph.memory_count(); ++m) {
    std::vector<Item<Count>*> own;
    for (Item<Count>& item : items) {
      if (item.memory == m) own.push_back(&item);
    }
    const bool offchip = std::ranges::count(graph.values, m, &Value::offchip) > 0;
    if (std::ranges::all_of(own, &Item<Count>::tile)) {
      stack(own);
    } else if (!(offchip && place_in_arena(own, capacities[m], true)) &&
               !place_in_arena(own, capacities[m], false)) {
      return m;
    }
  }
  return kNone;
}

std::optional<std::string> find_misplacement(const StepGraph& graph, const Schedule& schedule) {
  const auto items = items_of(graph, schedule);
  for (int m = 0; m < graph.memory_count(); ++m) {
    AllocationProblem problem;
    std::vector<Count> offsets;
    Count end = 0;
    // The instances of such a top memory each hold a part of a value, which the mapper checks.
    const bool spread =
        !graph.arenas[m] && std::ranges::count(graph.values, m, &Value::offchip) > 0;
    for (const auto& item : items) {
      if (item.memory != m) continue;
      problem.buffers.push_back(buffer_of(item, 1));
      offsets.push_back(*item.offset);
      end = std::max(end, plus(*item.offset, item.size));
      if (!spread && end > graph.memories[m].room()) {
        return fmt::format("'{}' ends beyond '{}'", item.name, graph.memories[m].name);
      }
    }
    if (const std::optional<std::string> violation = find_violation(problem, offsets, end)) {
      return fmt::format("in '{}', counted in {}, {}", graph.memories[m].name,
                         graph.memories[m].size_in_elements ? "elements" : "bits", *violation);
    }
  }
  return std::nullopt;
}

Count peak_bytes(const StepGraph& graph, const Schedule& schedule) {
  AllocationProblem problem;
  for (const auto& item : items_of(graph, schedule)) {
    if (item.activation) problem.buffers.push_back(buffer_of(item, kOffchipAlignmentBits));
  }
  Budget budget(std::nullopt, kPlacementWork, nullptr);
  return times(allocate(problem, std::nullopt, budget).arena, kOffchipAlignmentBits / 8);
}

Room extents_of(const StepGraph& graph, const Schedule& schedule) {
  Room extents(graph.memories.size());
  for (const auto& item : items_of(graph, schedule)) {
    extents[item.memory] = std::max(extents[item.memory], *item.offset + item.size);
  }
  return extents;
}

}  // namespace tilewright::schedule
