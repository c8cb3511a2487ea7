#pragma once

// Parts of a result's JSON that other reports have too. Include it from sources alone.

#include "commands/job/result.h"
#include "report/json/json.h"

namespace tilewright {

Json mapping_json(const Mapping& mapping);
Json search_json(const Search& search);

}  // namespace tilewright
