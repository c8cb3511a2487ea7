#pragma once

#include "core/workload/network.h"
#include "io/text/yaml.h"

namespace tilewright::zigzag {

bool is_workload(const Yaml& root);

// Each layer becomes one operator, after those that it reads from. Throws BadInput.
Network read_workload(const YamlFile& file, Notices& notices);

}  // namespace tilewright::zigzag
