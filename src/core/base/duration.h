#pragma once

#include <string_view>

#include "core/base/error.h"

namespace tilewright {

// Cycles, from "2,000,000", "2e6 cycles" or "4 ms". Throws BadInput at `where`.
double parse_cycles(std::string_view text, double clock_mhz, const SourceLocation& where);

}  // namespace tilewright
