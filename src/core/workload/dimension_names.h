#pragma once

#include <string>
#include <vector>

#include "core/workload/layer.h"

namespace tilewright {

// The words by which a chip speaks of dimensions whose names it cannot know: the classes, `row`
// for the one position along which rows follow one another, `row_tap` for its window's taps, and
// `column` for the one along which a row runs.
const std::vector<std::string>& dimension_words();

// The dimension with this name, or else all that the word stands for.
std::vector<int> dimensions_named(const Layer& layer, const std::string& name);

}  // namespace tilewright
