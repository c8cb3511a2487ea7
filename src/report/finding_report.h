#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "commands/job/result.h"

namespace tilewright {

// "the bandwidth of 'dram'", "the array 'rows'".
std::string resource_text(const Doubling& doubling);

// A paragraph after an empty line. Empty without a finding.
std::string finding_text(const std::optional<Finding>& finding);

// Adds the key `finding`, if there is one.
void add_finding(const std::optional<Finding>& finding, nlohmann::ordered_json& document);

}  // namespace tilewright
