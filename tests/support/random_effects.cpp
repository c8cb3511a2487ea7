#include "core/workload/dimension_names.h"
#include "support/random_problem.h"

namespace tilewright {
namespace {

std::string random_word(Random& random, const Layer& layer) {
  if (layer.dimensions.empty() || random.percent(50)) return random.one_of(dimension_words());
  return random.one_of(layer.dimensions).name;
}

void add_transfers(Random& random, Memory& memory) {
  Port port{.name = "bus", .bandwidth = random.one_of<double>({2, 8, 32})};
  for (PerDirection<bool>& carried : port.carries.values) carried.values.fill(true);
  memory.ports.push_back(port);
  TransferCosts& costs = memory.transfers;
  costs.setup_cycles = random.one_of<double>({0, 1, 8});
  costs.row_cycles = random.one_of<double>({0, 0, 2});
  costs.burst_bits = random.one_of<int>({0, 16, 32, 64});
  costs.latency_cycles = random.one_of<double>({0, 0, 16});
  if (costs.burst_bits > 0 && random.percent(30)) costs.outstanding = random.between(1, 4);
}

void add_effects(Random& random, const Layer& layer, bool top, Memory& memory) {
  memory.assume.rounding = Rounding::none;
  if (memory.assume.multicast == Multicast::diagonal)
    memory.assume.multicast = Multicast::identical;
  if (random.percent(50)) add_transfers(random, memory);
  for (const Role role : kRoles) {
    Layout& layout = memory.layouts[role];
    while (random.percent(30)) layout.order.push_back(random_word(random, layer));
    while (random.percent(25)) {
      layout.multiples.emplace_back(random_word(random, layer), random.between(2, 4));
    }
    if (!random.percent(20)) continue;
    memory.compression[role] = {random.one_of<double>({1, 1, 2}), random.percent(70),
                                random.one_of<double>({0, 2}), random.one_of<double>({0, 1})};
  }
  if (top || !random.percent(40)) return;
  memory.passes = {random.one_of<double>({0, 2, 5}), random.percent(50),
                   random.one_of<double>({0, 1, 3})};
  while (random.percent(35)) memory.passes.along.push_back(random_word(random, layer));
}

void add_effects(Random& random, Compute& compute) {
  compute.overlap = random.one_of<double>({1, 1, 0.75, 0});
  compute.start_cycles = random.one_of<double>({0, 0, 10});
  for (const Role role : {Role::weight, Role::input}) {
    compute.zeros[role] = {random.percent(20), random.percent(20),
                           random.percent(30) ? Pattern{2, 4} : Pattern{}};
  }
}

}  // namespace

void add_random_effects(Random& random, Layer& layer, Architecture& chip) {
  for (Operand& operand : layer.operands) {
    operand.density = random.one_of<Density>({{}, {0.25}, {0.75}, {0.5, {2, 4}}});
  }
  RoleSet held;
  for (Level& level : chip.levels) {
    if (auto* compute = std::get_if<Compute>(&level)) add_effects(random, *compute);
    auto* memory = std::get_if<Memory>(&level);
    if (memory == nullptr) continue;
    bool top = false;
    for (const Role role : kRoles) {
      top = top || (memory->holds[role] && !held[role]);
      held[role] = held[role] || memory->holds[role];
    }
    if (random.percent(75)) add_effects(random, layer, top, *memory);
  }
  validate(chip);
}

}  // namespace tilewright
