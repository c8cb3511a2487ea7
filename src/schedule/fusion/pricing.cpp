#include "schedule/fusion/pricing.h"

#include <algorithm>

#include "model/cost.h"
#include "schedule/fusion/geometry.h"

namespace tilewright::sched {
namespace {

class Biller {
 public:
  explicit Biller(const Dataflow& flow) : flow_(flow), busy_(flow.memories.size()) {
    bill_.movement = {std::vector<Count>(busy_.size()), std::vector<Count>(busy_.size())};
  }

  void add_held(const Block& block) {
    const Value& value = flow_.values[block.value];
    const Role role = value.roles[Role::weight] ? Role::weight : Role::input;
    add_direct(block.value, value.offchip, role, false, value.elements());
    add_direct(block.value, block.memory, role, true, value.elements());
    end_direct();
  }

  void add_kernel(const Step& step, const Stage& stage, const Kernel& kernel) {
    const auto moved = [&](int o) {
      return times(kernel.runs, elements_touched(kernel.layer, kernel.layer.operands[o]));
    };
    const double start = bill_.cost.cycles;
    if (step.mapped > 0) add_nest(step, kernel);
    for (int o = step.mapped; o < std::ssize(kernel.layer.operands); ++o) {
      add_direct(step.accesses[o].value, stage.homes[o], step.layer.operands[o].role, o == 0,
                 moved(o));
    }
    if (kernel.resumes) add_direct(step.sums, stage.sums_home, Role::output, false, moved(0));
    end_direct();
    const double pj =
        (kernel.suspends ? 0 : step.rider_pj) + (kernel.resumes ? step.problem.compute.pj : 0);
    bill_.cost.energy_pj += pj * static_cast<double>(moved(0));
    if (kernel.suspends) return;
    const auto results = static_cast<double>(moved(0));
    add_time(step.rider_cycles * results);
    const double wait = std::max(0.0, (step.side_cycles * results) - (bill_.cost.cycles - start));
    add_time(wait);
    bill_.waiting_cycles += wait;
  }

  const Bill& bill() const { return bill_; }

 private:
  void count(int value, int memory, bool written, Count bits) {
    Movement& movement = bill_.movement;
    Count& total = (written ? movement.written_bits : movement.read_bits)[memory];
    total = plus(total, bits);
    if (memory == flow_.values[value].offchip) {
      movement.offchip_bits = plus(movement.offchip_bits, bits);
    }
  }

  void add_nest(const Step& step, const Kernel& kernel) {
    const LayerCost cost = evaluate(kernel.problem, kernel.nest);
    bill_.cost += Cost{cost.energy.total_pj, cost.timing.cycles} * static_cast<double>(kernel.runs);
    bill_.macs = plus(bill_.macs, times(kernel.runs, kernel.layer.macs()));
    for (int o = 0; o < step.mapped; ++o) {
      for (const Holding& holding : cost.traffic.operands[o]) {
        for (const Direction direction : kDirections) {
          const Flow& flow = holding.flows[direction];
          count(kernel.value_of(step, o), step.memories[holding.memory],
                direction == Direction::fill || direction == Direction::update,
                times(kernel.runs, times(flow.elements, flow.bits)));
        }
      }
    }
  }

  void add_direct(int value, int memory, Role role, bool written, Count elements) {
    const Count bits = times(elements, flow_.bits_in(value, memory));
    count(value, memory, written, bits);
    const Cost cost = direct_price(flow_, memory, role, written) *
                      (static_cast<double>(bits) * flow_.values[value].paid_share(memory));
    bill_.cost.energy_pj += cost.energy_pj;
    busy_[memory] += cost.cycles;
  }

  void add_time(double cycles) { bill_.cost += {cycles * flow_.leakage_pj, cycles}; }

  // Memories work side by side, so the busiest sets the pace.
  void end_direct() {
    add_time(*std::ranges::max_element(busy_));
    std::ranges::fill(busy_, 0);
  }

  const Dataflow& flow_;
  Bill bill_;
  std::vector<double> busy_;  // Per memory, the cycles of the direct transfers under way.
};

}  // namespace

Bill& Bill::operator+=(const Bill& other) {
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

Cost direct_price(const Dataflow& flow, int memory, Role role, bool written) {
  const Memory& host = flow.memories[memory];
  for (const Role other : kRoles) {
    if (!host.holds[role]) role = other;
  }
  const Direction direction = !written               ? Direction::read
                              : role == Role::output ? Direction::update
                                                     : Direction::fill;
  Cost price{host.pj[direction] / host.width_of(role, direction)};
  for (const Port& port : host.ports) {
    if (flow.timed && port.bandwidth > 0 && port.carries[role][direction]) {
      price.cycles = std::max(price.cycles, 1 / port.bandwidth);
    }
  }
  return price;
}

Bill bill_of(const Dataflow& flow, const Group& group) {
  Biller biller(flow);
  for (const Block& block : group.held) biller.add_held(block);
  for (std::size_t s = 0; s < group.stages.size(); ++s) {
    for (const Kernel& kernel : group.stages[s].kernels) {
      if (kernel.runs == 0) continue;
      biller.add_kernel(flow.steps[group.decision.first + s], group.stages[s], kernel);
    }
  }
  return biller.bill();
}

Bill bill_of(const Dataflow& flow, const Schedule& schedule) {
  Bill bill = Biller(flow).bill();
  for (const Group& group : schedule.groups) bill += bill_of(flow, group);
  return bill;
}

Count least_offchip_bits(const Dataflow& flow, const std::vector<int>& homes) {
  std::vector<Count> read(flow.values.size());
  Count bits = 0;
  for (const Step& step : flow.steps) {
    for (int o = 0; o < std::ssize(step.accesses); ++o) {
      const int id = step.accesses[o].value;
      const Value& value = flow.values[id];
      if ((value.movable && !value.hosts.empty()) || homes[id] != value.offchip) continue;
      const int width = o < step.mapped ? step.problem.bits_in(value.offchip, o, false)
                                        : flow.bits_in(id, value.offchip);
      const Count touched = times(elements_touched(step.layer, step.layer.operands[o]), width);
      if (o == 0) bits = plus(bits, touched);
      if (o != 0) read[id] = std::max(read[id], touched);
    }
  }
  for (const Count once : read) bits = plus(bits, once);
  return bits;
}

}  // namespace tilewright::sched
