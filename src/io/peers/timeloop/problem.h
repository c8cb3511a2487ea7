#pragma once

#include <optional>
#include <string>

#include "core/workload/layer.h"
#include "io/text/yaml.h"

namespace tilewright::timeloop {

// The `problem` section. The layer is named for its file.
Layer read_problem(const Yaml& problem, Notices& notices);

// The role that a data space's name suggests, such as "Weights".
std::optional<Role> role_by_name(const std::string& name);

}  // namespace tilewright::timeloop
