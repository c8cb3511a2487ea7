#include "core/base/count.h"

#include <gtest/gtest.h>

#include "core/base/error.h"

namespace tilewright {
namespace {

TEST(Count, RefusesToWrap) {
  EXPECT_THROW(times(Count{1} << 32, Count{1} << 31), BadInput);
  EXPECT_THROW(plus(kUnlimited, 1), BadInput);
  EXPECT_EQ(ceil_div(kUnlimited, 2), Count{1} << 62);
}

TEST(Count, PrintsSizesExactly) {
  EXPECT_EQ(format_bits(12), "12 bits");
  EXPECT_EQ(format_bits(16384), "2,048 B");
  EXPECT_EQ(format_bits(Count{256} * 8192), "256 KiB");
  EXPECT_EQ(format_bits(Count{256} * 8192 + 8), "262,145 B");
}

TEST(Suggest, NamesTheNearestOrAll) {
  EXPECT_EQ(suggest("bandwith", {"width", "bandwidth"}), "did you mean 'bandwidth'?");
  EXPECT_EQ(suggest("zzz", {"width", "size"}), "use one of: width, size");
}

}  // namespace
}  // namespace tilewright
