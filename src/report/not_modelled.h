#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "commands/job/result.h"

namespace tilewright {

// A paragraph after an empty line, with operators of one kind together. Empty when there are none.
std::string not_modelled_text(const std::vector<NotModelled>& operators);

nlohmann::ordered_json not_modelled_json(const std::vector<NotModelled>& operators);

// A row for each, with the name and the operator first and the reason last of `columns`.
std::string not_modelled_csv(const std::vector<NotModelled>& operators, std::size_t columns);

}  // namespace tilewright
