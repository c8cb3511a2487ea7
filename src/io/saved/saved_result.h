#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/cost.h"

namespace tilewright {

// One mapped layer, or one group of a schedule.
struct SavedEntry {
  std::vector<std::string> layers;
  Cost cost;
  std::string bottleneck;  // These two are empty for a group.
  std::string nest;        // Equal for equal loop nests.
};

struct EnergyPart {
  std::string name;  // A memory, "compute", "interconnect" or "leakage".
  double pj = 0;
};

// What `map`, `eval`, `simulate` or `schedule` printed with --json, as far as comparing needs it.
struct SavedResult {
  std::string file;
  std::string network;
  std::string chip;
  std::string objective;       // Empty where nothing was searched,
  std::optional<bool> proven;  // as is this.
  double clock_mhz = 0;        // 0 when unknown.
  Cost total;
  std::vector<EnergyPart> parts;  // Empty for a schedule.
  std::vector<SavedEntry> entries;
  std::vector<std::string> not_modelled;
  bool cut_off = false;  // Of its search.

  double milliseconds(const Cost& cost) const { return cost.cycles / (clock_mhz * 1e3); }
};

// Both throw BadInput. `file` names the text in messages and reports.
SavedResult parse_saved_result(std::string_view json, const std::string& file);
SavedResult read_saved_result(const std::string& path);

}  // namespace tilewright
