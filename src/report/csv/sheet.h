#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/base/count.h"

namespace tilewright {

using Cell = std::variant<std::string, Count, double>;

// One line, with its end. Text stays text when a spreadsheet opens it, and numbers keep every
// digit.
std::string csv_row(const std::vector<Cell>& cells);

}  // namespace tilewright
