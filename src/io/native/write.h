#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/chip/architecture.h"
#include "core/mapping/mapping.h"
#include "core/workload/network.h"

namespace tilewright {

// Each gives the whole text of a native file, with its version, that reads back to the same value.
std::string write_workload(const Network& network);
std::string write_chip(const Architecture& chip);
std::string write_mappings(const std::vector<Mapping>& mappings);

// A nest as the items of a YAML list, one a line and without the dash: "for: {k: 4}".
std::vector<std::string> nest_lines(const Mapping& mapping);

using NamedDirectives = std::vector<std::pair<std::string, LayerDirective>>;

// A native file with an entry for each layer: its nest if it has one, and else its constraints.
std::string write_directives(const NamedDirectives& layers);

}  // namespace tilewright
