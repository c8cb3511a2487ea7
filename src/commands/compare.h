#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "io/saved/saved_result.h"

namespace tilewright {

// A layer in two results. Where either fuses layers, it is the fewest that both keep apart from
// all others.
struct ComparedLayers {
  std::vector<std::string> names;
  // Empty for a result that lacks them all. The bottleneck and nest are set for a lone entry.
  std::optional<SavedEntry> before;
  std::optional<SavedEntry> after;

  // Empty unless both have a loop nest.
  std::optional<bool> same_mapping() const;
};

struct ComparedPart {
  std::string name;
  double before_pj = 0;
  double after_pj = 0;
};

struct Comparison {
  SavedResult before;
  SavedResult after;
  std::vector<ComparedLayers> rows;  // In the first result's order, then what only the second has.
  std::vector<ComparedPart> parts;   // Empty unless both results split their energy.
  Cost common_before;                // Of the rows that both have.
  Cost common_after;

  bool has_clocks() const { return before.clock_mhz > 0 && after.clock_mhz > 0; }
};

// Matches layers by name, and those of one name in their order. The notices say where the totals
// are not like for like.
Comparison compare_results(SavedResult before, SavedResult after, Notices& notices);

}  // namespace tilewright
