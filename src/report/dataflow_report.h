#pragma once

#include <string>

#include "commands/dataflows.h"

namespace tilewright {

std::string to_text(const DataflowStudy& study);
std::string to_json(const DataflowStudy& study);
std::string to_csv(const DataflowStudy& study);

}  // namespace tilewright
