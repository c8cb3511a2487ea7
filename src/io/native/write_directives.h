#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/mapping/mapping.h"

namespace tilewright {

using NamedDirectives = std::vector<std::pair<std::string, LayerDirective>>;

// A native file with an entry for each layer: its nest if it has one, and else its constraints.
std::string write_directives(const NamedDirectives& layers);

}  // namespace tilewright
