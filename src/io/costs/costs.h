#pragma once

#include <string>
#include <string_view>

#include "core/chip/pricing.h"
#include "io/text/yaml.h"

// Cost tables as CSV. Everything here throws BadInput.
namespace tilewright {

const CostTable& builtin_costs();

// The built-in table, with the components of the text added or put in place of their namesakes.
CostTable read_costs(std::string_view text, const std::string& file, Notices& notices);

inline const CostTable& costs_of(const Architecture& chip) {
  return chip.costs ? *chip.costs : builtin_costs();
}

// From "22" or "22 nm".
double parse_process_nm(const Yaml& value);
std::string_view without_nm(std::string_view text);

// The path that a value gives, which is relative to the folder of its own file.
std::string path_beside(const Yaml& value);

// Takes the key `component` of a level, which then may state no price.
void read_component(const Yaml& level, std::string& component);

// Takes the keys `process_nm` and `costs` of a map, then prices the levels that name a component.
void apply_cost_keys(const Yaml& map, Architecture& chip, Notices& notices);

}  // namespace tilewright
