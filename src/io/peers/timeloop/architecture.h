#pragma once

#include "io/peers/timeloop/directive.h"
#include "io/peers/timeloop/energy_table.h"

namespace tilewright::timeloop {

struct Design {
  Architecture chip;                  // Its memories hold every role, and it has no level rules.
  std::vector<Directive> directives;  // Those of its nodes.
};

// The `architecture` section, under Timeloop's conventions. An attribute may name a variable.
Design read_architecture(const Yaml& architecture, const std::vector<Yaml>& variables,
                         const EnergyTable* energies, Notices& notices);

}  // namespace tilewright::timeloop
