#include <fmt/format.h>

#include <algorithm>

#include "io/peers/timeloop/sections.h"

namespace tilewright::timeloop {
namespace {

// "system.PE[0..15].spad[1..168]" is "spad".
std::string component_of(std::string path) {
  if (path.ends_with(']')) path.resize(std::min(path.rfind('['), path.size()));
  return path.substr(path.rfind('.') + 1);
}

}  // namespace

EnergyTable::EnergyTable(const Yaml& table) : where_(table.where()) {
  table.allow_keys({"version", "tables"});
  for (const Yaml& component : table.at("tables").items()) {
    std::map<std::string, double>& actions = pj_[component_of(component.at("name").text())];
    for (const Yaml& action : component.at("actions").items()) {
      const Yaml energy = action.at("energy");
      if (energy.number() < 0) energy.fail("an energy is negative", "give picojoules, 0 or more");
      // Timeloop takes the dearest of an action's variants.
      double& pj = actions[action.at("name").text()];
      pj = std::max(pj, energy.number());
    }
  }
}

std::optional<double> EnergyTable::find(const std::string& component,
                                        const std::vector<std::string>& actions) const {
  const auto prices = pj_.find(component);
  if (prices == pj_.end()) {
    throw BadInput(where_, fmt::format("the energy table has no component '{}'", component),
                   "give the table that Timeloop wrote for this architecture");
  }
  for (const std::string& action : actions) {
    if (prices->second.contains(action)) return prices->second.at(action);
  }
  return std::nullopt;
}

double EnergyTable::at(const std::string& component,
                       const std::vector<std::string>& actions) const {
  if (const std::optional<double> pj = find(component, actions)) return *pj;
  throw BadInput(where_,
                 fmt::format("the energy table has no '{}' for '{}'", actions.front(), component),
                 "add that action, with its 'energy' in picojoules");
}

void EnergyTable::price(Memory& memory) const {
  memory.pj[Direction::read] = memory.pj[Direction::drain] =
      at(memory.name, {"read", "random_read"});
  memory.pj[Direction::fill] = at(memory.name, {"write", "random_fill"});
  memory.pj[Direction::update] = at(memory.name, {"update", "random_update", "write"});
  memory.leakage_pj = find(memory.name, {"leak"}).value_or(0);
}

// Timeloop leaves out the compute unit's leakage.
void EnergyTable::price(Compute& compute) const {
  compute.pj = at(compute.name, {"compute", "mac_random", "random_compute", "mac"});
}

}  // namespace tilewright::timeloop
