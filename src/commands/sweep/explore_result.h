#pragma once

#include <string>
#include <vector>

#include "commands/job/result.h"
#include "explore/design_row.h"

namespace tilewright {

struct ExploredNetwork {
  std::string name;
  double weight = 1;
};

// What `explore` returns.
struct ExploreResult {
  std::string chip;  // The name of the one that is varied.
  double clock_mhz = 0;
  std::vector<ExploredNetwork> networks;
  std::optional<Objective> objective;  // Empty where it is a parameter.
  bool schedule = false;
  explore::Limits limits;
  std::string pricing;  // A sentence on where prices and areas come from.
  std::vector<std::string> parameters;
  std::vector<explore::DesignRow> designs;
  std::vector<int> front;  // Ids, by rising area.
  int resumed = 0;         // Designs that were taken from the record.
  std::vector<NotModelled> not_modelled;
};

}  // namespace tilewright
