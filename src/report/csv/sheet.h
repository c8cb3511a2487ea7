#pragma once

#include <string>
#include <variant>
#include <vector>

#include "commands/job/named_layer.h"
#include "core/base/count.h"

namespace tilewright {

using Cell = std::variant<std::string, Count, double>;

// One line, with its end. Text stays text when a spreadsheet opens it, and numbers keep every
// digit.
std::string csv_row(const std::vector<Cell>& cells);

// A line for each layer: its name, and then the csv_row() of its distinct one.
std::string csv_rows(const std::vector<NamedLayer>& layers, const std::vector<std::string>& rests);

}  // namespace tilewright
