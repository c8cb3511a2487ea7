#include "schedule/fusion/pricing.h"

#include <algorithm>

#include "model/cost.h"
#include "model/link/link_prices.h"
#include "schedule/fusion/geometry.h"

namespace tilewright::schedule {
namespace {

class CostCounter {
 public:
  explicit CostCounter(const StepGraph& graph) : graph_(graph), busy_(graph.memories.size()) {
    sums_.movement = {std::vector<Count>(busy_.size()), std::vector<Count>(busy_.size())};
  }

  void add_held(const Block& block) {
    const Value& value = graph_.values[block.value];
    const Role role = value.roles[Role::weight] ? Role::weight : Role::input;
    add_direct(block.value, value.offchip, role, false, value.elements());
    add_direct(block.value, block.memory, role, true, value.elements());
    end_direct();
  }

  void add_kernel(const Step& step, const Stage& stage, const Kernel& kernel) {
    const auto moved = [&](int o) {
      return times(kernel.runs, elements_touched(kernel.layer, kernel.layer.operands[o]));
    };
    const double start = sums_.cost.cycles;
    if (step.mapped > 0) add_nest(step, kernel);
    for (int o = step.mapped; o < std::ssize(kernel.layer.operands); ++o) {
      add_direct(step.accesses[o].value, stage.homes[o], step.layer.operands[o].role, o == 0,
                 moved(o));
    }
    if (kernel.resumes) add_direct(step.sums, stage.sums_home, Role::output, false, moved(0));
    end_direct();
    const double pj =
        (kernel.suspends ? 0 : step.epilogue_pj) + (kernel.resumes ? step.problem.compute.pj : 0);
    sums_.cost.energy_pj += pj * static_cast<double>(moved(0));
    if (kernel.suspends) return;
    const auto results = static_cast<double>(moved(0));
    add_time(step.epilogue_cycles * results);
    const double wait = std::max(0.0, (step.side_cycles * results) - (sums_.cost.cycles - start));
    add_time(wait);
    sums_.waiting_cycles += wait;
  }

  const ScheduleCost& sums() const { return sums_; }

 private:
  void count(int value, int memory, bool written, Count bits) {
    Movement& movement = sums_.movement;
    Count& total = (written ? movement.written_bits : movement.read_bits)[memory];
    total = plus(total, bits);
    if (memory == graph_.values[value].offchip) {
      movement.offchip_bits = plus(movement.offchip_bits, bits);
    }
  }

  void add_nest(const Step& step, const Kernel& kernel) {
    const LayerCost cost = evaluate(kernel.problem, kernel.nest);
    sums_.cost += Cost{cost.energy.total_pj, cost.timing.cycles} * static_cast<double>(kernel.runs);
    sums_.macs = plus(sums_.macs, times(kernel.runs, kernel.layer.macs()));
    for (int o = 0; o < step.mapped; ++o) {
      for (const Holding& holding : cost.traffic.operands[o]) {
        for (const Direction direction : kDirections) {
          const Flow& moved = holding.flows[direction];
          count(kernel.value_of(step, o), step.memories[holding.memory],
                direction == Direction::fill || direction == Direction::update,
                times(kernel.runs, times(moved.elements, moved.bits)));
        }
      }
    }
  }

  void add_direct(int value, int memory, Role role, bool written, Count elements) {
    const Count bits = times(elements, graph_.bits_in(value, memory));
    count(value, memory, written, bits);
    const Cost cost = direct_price(graph_.memories[memory], role, written, graph_.timed) *
                      (static_cast<double>(bits) * graph_.values[value].paid_share(memory));
    sums_.cost.energy_pj += cost.energy_pj;
    busy_[memory] += cost.cycles;
  }

  void add_time(double cycles) { sums_.cost += {cycles * graph_.leakage_pj, cycles}; }

  // Memories work side by side, so the busiest sets the pace.
  void end_direct() {
    add_time(*std::ranges::max_element(busy_));
    std::ranges::fill(busy_, 0);
  }

  const StepGraph& graph_;
  ScheduleCost sums_;
  std::vector<double> busy_;  // Per memory, the cycles of the direct transfers under way.
};

}  // namespace

ScheduleCost& ScheduleCost::operator+=(const ScheduleCost& other) {
  cost += other.cost;
  waiting_cycles += other.waiting_cycles;
  macs = plus(macs, other.macs);
  movement.offchip_bits = plus(movement.offchip_bits, other.movement.offchip_bits);
  for (const auto side : {&Movement::read_bits, &Movement::written_bits}) {
    std::vector<Count>& own = movement.*side;
    own.resize((other.movement.*side).size());
    for (std::size_t m = 0; m < own.size(); ++m) own[m] = plus(own[m], (other.movement.*side)[m]);
  }
  return *this;
}

ScheduleCost cost_of(const StepGraph& graph, const Group& group) {
  CostCounter counter(graph);
  for (const Block& block : group.held) counter.add_held(block);
  for (std::size_t s = 0; s < group.stages.size(); ++s) {
    for (const Kernel& kernel : group.stages[s].kernels) {
      if (kernel.runs == 0) continue;
      counter.add_kernel(graph.steps[group.decision.first + s], group.stages[s], kernel);
    }
  }
  return counter.sums();
}

ScheduleCost cost_of(const StepGraph& graph, const Schedule& schedule) {
  ScheduleCost sums = CostCounter(graph).sums();
  for (const Group& group : schedule.groups) sums += cost_of(graph, group);
  return sums;
}

Count least_offchip_bits(const StepGraph& graph, const std::vector<int>& homes) {
  std::vector<Count> read(graph.values.size());
  Count bits = 0;
  for (const Step& step : graph.steps) {
    for (int o = 0; o < std::ssize(step.accesses); ++o) {
      const int id = step.accesses[o].value;
      const Value& value = graph.values[id];
      if ((value.movable && !value.hosts.empty()) || homes[id] != value.offchip) continue;
      const int width = o < step.mapped ? step.problem.bits_in(value.offchip, o, false)
                                        : graph.bits_in(id, value.offchip);
      const Count touched = times(elements_touched(step.layer, step.layer.operands[o]), width);
      if (o == 0) bits = plus(bits, touched);
      if (o != 0) read[id] = std::max(read[id], touched);
    }
  }
  for (const Count once : read) bits = plus(bits, once);
  return bits;
}

}  // namespace tilewright::schedule
