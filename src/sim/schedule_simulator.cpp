#include "sim/schedule_simulator.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "sim/layer_simulator.h"

namespace tilewright::schedule {
namespace {

// What was last written at each address of a memory.
class TaggedMemory {
 public:
  struct Tag {
    int value = 0;
    Count element = 0;
    Count terms = 0;  // Of an unfinished sum: how far along its reduction it has come.
    bool operator==(const Tag&) const = default;
  };

  // Whatever it overlaps, even in part, is lost.
  void write(Count address, Count size, Tag tag) {
    erase(address, size);
    cells_[address] = {size, tag};
  }

  void erase(Count address, Count size) {
    auto cell = cells_.lower_bound(address);
    if (cell != cells_.begin() && std::prev(cell)->first + std::prev(cell)->second.size > address) {
      --cell;
    }
    cells_.erase(cell, cells_.lower_bound(address + size));
  }

  bool holds(Count address, Tag tag) const {
    const auto cell = cells_.find(address);
    return cell != cells_.end() && cell->second.tag == tag;
  }

 private:
  struct Cell {
    Count size = 0;
    Tag tag;
  };
  std::map<Count, Cell> cells_;
};

template <class... Arguments>
[[noreturn]] void fault(fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw Infeasible({}, fmt::format(cause, std::forward<Arguments>(arguments)...), "");
}

// Counts through a box, the last coordinate fastest. False once it has wrapped around.
bool advance(std::vector<Count>& point, const std::vector<Count>& low,
             const std::vector<Count>& high) {
  for (std::size_t d = point.size(); d-- > 0;) {
    if (++point[d] < high[d]) return true;
    point[d] = low[d];
  }
  return false;
}

struct Box {
  std::vector<Count> low;
  std::vector<Count> high;
};

Box whole_box(const Layer& layer) {
  Box box{std::vector<Count>(layer.dimensions.size())};
  for (const Dimension& dimension : layer.dimensions) box.high.push_back(dimension.size);
  return box;
}

// The row-major numbers of the elements that the points of a box touch, without padding.
std::vector<Count> elements_in(const Box& box, const Operand& operand,
                               const std::vector<Count>& shape) {
  std::set<Count> elements;
  std::vector<Count> point = box.low;
  std::vector<Count> high = box.high;
  for (int d = 0; d < std::ssize(point); ++d) {
    if (operand.index_with(d) == nullptr) high[d] = point[d] + 1;
  }
  do {
    Count element = 0;
    bool real = true;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Index& index = operand.indices[axis];
      Count at = -index.pad_before;
      for (const Term& term : index.terms) at += term.coefficient * point[term.dimension];
      real = real && at >= 0 && at < index.extent.value_or(kUnlimited);
      element = (element * shape[axis]) + at;
    }
    if (real) elements.insert(element);
  } while (advance(point, box.low, high));
  return {elements.begin(), elements.end()};
}

// The terms that a tile adds to its step's sums, where a loop cuts the reduction.
struct Part {
  const Block* sums = nullptr;
  Count from = 0;
  Count to = 0;
  bool last = true;
};

class Replay {
 public:
  Replay(const StepGraph& graph, const Schedule& schedule)
      : graph_(graph), schedule_(schedule), memories_(graph.memories.size()) {
    moved_ = {std::vector<Count>(memories_.size()), std::vector<Count>(memories_.size())};
  }

  Movement run() {
    for (const Block& home : schedule_.homes) {
      if (home.memory != kNone && graph_.values[home.value].first == kNone) write_all(home);
    }
    int next = 0;
    for (const Group& group : schedule_.groups) {
      if (group.decision.first != next) fault("step {} is not run in its turn", next);
      next += static_cast<int>(group.stages.size());
      run_group(group);
    }
    if (next != graph_.step_count())
      fault("only {} of {} steps are run", next, graph_.step_count());
    for (const Block& home : schedule_.homes) {
      if (graph_.values[home.value].last == next) read_all(home, "the end of the run");
    }
    return moved_;
  }

 private:
  Count address_of(const Block& block, Count element) const {
    const std::vector<Count>& shape = graph_.values[block.value].shape;
    Count place = 0;
    Count stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) {
      place += stride * (element % shape[axis] % block.window[axis]);
      stride *= block.window[axis];
    }
    const Count end = (place + 1) * graph_.bits_in(block.value, block.memory);
    if (element > 0 || end > block.size ||
        block.offset + end > graph_.arenas[block.memory].value_or(kUnlimited)) {
      fault("an element of '{}' lies beyond its room in '{}'", graph_.values[block.value].name,
            graph_.memories[block.memory].name);
    }
    return block.offset + end - graph_.bits_in(block.value, block.memory);
  }

  void write(const Block& block, Count element, Count terms = 0) {
    const int bits = graph_.bits_in(block.value, block.memory);
    if (bits == 0) return;
    memories_[block.memory].write(address_of(block, element), bits, {block.value, element, terms});
  }

  void read(const Block& block, Count element, std::string_view reader, Count terms = 0) const {
    if (graph_.values[block.value].bits == 0) return;
    if (memories_[block.memory].holds(address_of(block, element), {block.value, element, terms}))
      return;
    fault("at {}, element {} of '{}' is not in its place in '{}'", reader, element,
          graph_.values[block.value].name, graph_.memories[block.memory].name);
  }

  void write_all(const Block& block) {
    for (Count e = graph_.values[block.value].elements(); e-- > 0;) write(block, e);
  }

  void read_all(const Block& block, std::string_view reader) const {
    for (Count e = graph_.values[block.value].elements(); e-- > 0;) read(block, e, reader);
  }

  void count(int value, int memory, bool written, Count bits) {
    (written ? moved_.written_bits : moved_.read_bits)[memory] += bits;
    if (memory == graph_.values[value].offchip) moved_.offchip_bits += bits;
  }

  void count_direct(const Block& block, bool written, Count elements) {
    count(block.value, block.memory, written, elements * graph_.bits_in(block.value, block.memory));
  }

  const Block& block_of(const Group& group, int value, int memory) const {
    for (const std::vector<Block>* blocks : {&group.buffers, &group.held}) {
      for (const Block& block : *blocks) {
        if (block.value == value && block.memory == memory) return block;
      }
    }
    if (schedule_.homes[value].memory == memory) return schedule_.homes[value];
    fault("'{}' is not in '{}'", graph_.values[value].name, graph_.memories[memory].name);
  }

  void run_group(const Group& group) {
    const Step& first = graph_.steps[group.decision.first];
    for (const int value : first.opaque_reads) read_all(schedule_.homes[value], first.layer.name);
    for (const int value : first.opaque_writes) write_all(schedule_.homes[value]);
    for (const int value : first.opaque_reads) read_all(schedule_.homes[value], first.layer.name);
    if (first.opaque()) return;
    for (const Block& held : group.held) {
      read_all(schedule_.homes[held.value], "its copying");
      write_all(held);
      count_direct(schedule_.homes[held.value], false, graph_.values[held.value].elements());
      count_direct(held, true, graph_.values[held.value].elements());
    }
    std::vector<Count> counts;
    for (const Slicing& slicing : group.stages.back().slicings) {
      counts.push_back(0);
      for (const Span& span : slicing.spans) counts.back() += span.tiles;
    }
    const std::vector<Count> origin(counts.size());
    std::vector<Count> tile = origin;
    do {
      for (std::size_t s = 0; s < group.stages.size(); ++s) {
        run_tile(group, graph_.steps[group.decision.first + s], group.stages[s], tile);
      }
    } while (advance(tile, origin, counts));
  }

  void run_tile(const Group& group, const Step& step, const Stage& stage,
                const std::vector<Count>& tile) {
    Box box = whole_box(step.layer);
    Part part;
    std::size_t kernel = 0;
    for (std::size_t loop = 0; loop < tile.size(); ++loop) {
      const auto& [dimension, spans] = stage.slicings[loop];
      std::size_t span = 0;
      Count within = tile[loop];
      while (within >= spans.at(span).tiles) within -= spans[span++].tiles;
      if (spans[span].size == 0) return;
      box.low[dimension] = spans[span].first + (within * spans[span].stride);
      box.high[dimension] = box.low[dimension] + spans[span].size;
      if (step.layer.output().index_with(dimension) == nullptr) {
        if (step.sums == kNone || part.sums != nullptr) {
          fault("a tile of '{}' leaves its sums unfinished", step.layer.name);
        }
        part = {&block_of(group, step.sums, stage.sums_home), box.low[dimension],
                box.high[dimension], box.high[dimension] == step.layer.dimensions[dimension].size};
      }
      kernel = (kernel * spans.size()) + span;
    }
    run_kernel(group, step, stage, stage.kernels.at(kernel), box, part);
  }

  // A kernel may work in any order. So its inputs must outlast all that it writes, and its output
  // and its tiles must not meet.
  void run_kernel(const Group& group, const Step& step, const Stage& stage, const Kernel& kernel,
                  const Box& box, const Part& part) {
    std::vector<const Block*> blocks;
    std::vector<std::vector<Count>> touched;
    const std::size_t operands = part.last ? step.accesses.size() : step.mapped;
    for (std::size_t o = 0; o < operands; ++o) {
      blocks.push_back(o == 0 && !part.last
                           ? part.sums
                           : &block_of(group, step.accesses[o].value, stage.homes[o]));
      touched.push_back(elements_in(box, step.layer.operands[o], step.accesses[o].shape));
      if (std::cmp_less(o, step.mapped)) continue;
      count_direct(*blocks[o], o == 0, std::ssize(touched[o]));
    }
    const std::string reader = fmt::format("'{}'", step.layer.name);
    const auto check = [&](const Block& block, std::size_t operand, Count terms) {
      for (const Count element : touched[operand]) read(block, element, reader, terms);
    };
    const auto check_inputs = [&](bool with_sums) {
      for (std::size_t o = 1; o < operands; ++o) check(*blocks[o], o, 0);
      if (with_sums && part.from > 0) check(*part.sums, 0, part.from);
    };
    check_inputs(true);
    if (part.from > 0) count_direct(*part.sums, false, std::ssize(touched[0]));
    // What a lone layer leaves out of a new tensor, as a transposed convolution may, is zero.
    if (group.decision.loops.empty() && graph_.values[blocks[0]->value].first != kNone) {
      write_all(*blocks[0]);
    }
    const Count terms = part.last ? 0 : part.to;
    for (const Count element : touched[0]) write(*blocks[0], element, terms);
    if (step.mapped > 0) run_nest(step, blocks, kernel, box, touched);
    check(*blocks[0], 0, terms);
    check_inputs(part.last);  // Until then, each sum takes the place of the one before.
  }

  void run_nest(const Step& step, const std::vector<const Block*>& blocks, const Kernel& kernel,
                const Box& box, const std::vector<std::vector<Count>>& touched) {
    const Problem& problem = kernel.problem;
    require_same_work(step, problem.layer, box, touched);
    if (blocks[0]->value == step.sums && problem.layer.output().bits < problem.partial_bits) {
      fault("'{}' narrows its sums before they are finished", step.layer.name);
    }
    if (!traffic_.contains(&kernel)) traffic_[&kernel] = simulate(problem, kernel.nest);
    for (int o = 0; o < step.mapped; ++o) {
      const std::vector<Holding>& holdings = traffic_[&kernel].operands[o];
      if (step.memories[holdings.front().memory] != blocks[o]->memory) {
        fault("the nest of '{}' looks for '{}' in another memory", step.layer.name,
              problem.layer.operands[o].name);
      }
      for (const Holding& holding : holdings) {
        const int memory = step.memories[holding.memory];
        const bool at_home = &holding == &holdings.front() &&
                             holding.bits <= graph_.bits_in(blocks[o]->value, memory);
        if (!at_home) use_slot(kernel, o, memory, holding);
        for (const Direction direction : kDirections) {
          count(blocks[o]->value, memory,
                direction == Direction::fill || direction == Direction::update,
                holding.flows[direction].elements * holding.flows[direction].bits);
        }
      }
    }
  }

  // The kernel's own layer must be the box, moved to the origin.
  static void require_same_work(const Step& step, const Layer& own, const Box& box,
                                const std::vector<std::vector<Count>>& touched) {
    bool same = true;
    for (std::size_t d = 0; d < box.low.size(); ++d) {
      same = same && own.dimensions[d].size == box.high[d] - box.low[d] &&
             box.high[d] <= step.layer.dimensions[d].size;
    }
    for (int o = 0; same && o < step.mapped; ++o) {
      same = elements_in(whole_box(own), own.operands[o], step.accesses[o].shape).size() ==
             touched[o].size();
    }
    if (!same) fault("a kernel of '{}' does not have the shape of its tile", step.layer.name);
  }

  void use_slot(const Kernel& kernel, int operand, int memory, const Holding& holding) {
    const Memory& host = graph_.memories[memory];
    if (holding.bits == 0 || holding.tile == 0) return;
    const auto slot = std::ranges::find_if(kernel.slots, [&](const TileSlot& own) {
      return own.operand == operand && own.memory == memory;
    });
    const auto meets = [&](const TileSlot& other) {
      return &other != &*slot && other.memory == memory &&
             other.offset < slot->offset + slot->size && slot->offset < other.offset + other.size;
    };
    if (slot == kernel.slots.end() ||
        slot->size < holding.tile * (host.size_in_elements ? 1 : holding.bits) ||
        slot->offset + slot->size > host.room() || std::ranges::any_of(kernel.slots, meets)) {
      fault("the tile of '{}' in '{}' has no room of its own in '{}'",
            kernel.layer.operands[operand].name, kernel.layer.name, host.name);
    }
    memories_[memory].erase(slot->offset, slot->size);
  }

  const StepGraph& graph_;
  const Schedule& schedule_;
  std::vector<TaggedMemory> memories_;
  std::map<const Kernel*, Traffic> traffic_;
  Movement moved_;
};

}  // namespace

Movement replay(const StepGraph& graph, const Schedule& schedule) {
  Count points = 0;
  Count elements = 0;
  for (const Step& step : graph.steps) points = plus(points, step.layer.points());
  for (const Value& value : graph.values) {
    if (value.last != kNone) elements = plus(elements, value.elements());
  }
  if (points > kMaxReplayedPoints || elements > kMaxReplayedElements) {
    throw BadInput(
        {},
        fmt::format("the network has {} operations and {} elements", format_count(points),
                    format_count(elements)),
        fmt::format("a schedule can be replayed up to {} and {}; 'eval' has no limit",
                    format_count(kMaxReplayedPoints), format_count(kMaxReplayedElements)));
  }
  return Replay(graph, schedule).run();
}

}  // namespace tilewright::schedule
