#pragma once

#include <optional>
#include <string>

#include "commands/job/result.h"

namespace tilewright {

// "least energy", "greatest wart".
std::string goal_of(Objective objective);

std::string format_gap(const Search& search);

// "proven", or else the gap and whether the search was cut off.
std::string verdict(bool proven, std::optional<double> gap, bool cut_off, const char* without_gap);

// "proven", "given" or the gap; empty without a search.
std::string verdict(const std::optional<Search>& search);

// What the optimum is at least, in the objective's own units. For `wart`, that is the value found.
double lower_bound_of(const Search& search);

}  // namespace tilewright
