#pragma once

#include "support/random_problem.h"

namespace tilewright {

// Its rows and its columns are twins.
inline Layer square_convolution(Random& random, int most_channels = 24) {
  const Count side = random.between(1, 9);
  const Count filter = random.one_of<Count>({1, 3, 3, 5});
  const Count stride = random.between(1, 2);
  const Count pad = random.percent(50) ? filter / 2 : 0;
  const auto window = [&](int along, int across) {
    return Index{{{along, stride}, {across}}, pad, (side - 1) * stride + filter - 2 * pad};
  };
  return {.name = "convolution",
          .dimensions = {{"k", random.between(2, most_channels)},
                         {"c", random.between(1, most_channels)},
                         {"y", side},
                         {"x", side},
                         {"r", filter},
                         {"s", filter}},
          .operands = {{"O", Role::output, {{{{0}}}, {{{2}}}, {{{3}}}}},
                       {"W", Role::weight, {{{{0}}}, {{{1}}}, {{{4}}}, {{{5}}}}},
                       {"I", Role::input, {{{{1}}}, window(2, 4), window(3, 5)}}}};
}

}  // namespace tilewright
