#include "core/base/small_vector.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace tilewright {
namespace {

using ::testing::ElementsAreArray;

// The sizes cross the room in place both ways, on both sides of each copy and move.
TEST(SmallVector, DoesWhatAVectorDoes) {
  std::mt19937 random(1);
  std::array<SmallVector<int, 3>, 2> small;
  std::array<std::vector<int>, 2> plain;
  for (int step = 0; step < 5000; ++step) {
    const std::size_t i = random() % 2;
    const std::size_t size = random() % 8;
    const std::size_t place = random() % (plain[i].size() + 1);
    switch (random() % 6) {
      case 0:
        small[i].push_back(step);
        plain[i].push_back(step);
        break;
      case 1:
        small[i].insert(small[i].begin() + place, step);
        plain[i].insert(plain[i].begin() + static_cast<std::ptrdiff_t>(place), step);
        break;
      case 2:
        small[i].resize(size, step);
        plain[i].resize(size, step);
        break;
      case 3:
        small[i] = small[1 - i];
        plain[i] = plain[1 - i];
        break;
      case 4:
        std::swap(small[0], small[1]);
        std::swap(plain[0], plain[1]);
        break;
      default:
        small[i] = SmallVector<int, 3>(size, step);
        plain[i].assign(size, step);
    }
    for (const std::size_t each : {0, 1}) {
      ASSERT_THAT(std::vector(small[each].begin(), small[each].end()),
                  ElementsAreArray(plain[each]));
    }
  }
}

}  // namespace
}  // namespace tilewright
