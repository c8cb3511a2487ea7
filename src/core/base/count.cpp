#include "core/base/count.h"

#include <fmt/format.h>

#include "core/base/error.h"

namespace tilewright {

void count_overflow() {
  throw BadInput({}, "a count overflows: it exceeds 2^63 - 1", "use smaller sizes or factors");
}

std::string format_count(Count count) {
  return fmt::format("{}{}", count < 0 ? "-" : "",
                     fmt::group_digits(count < 0 ? 0 - static_cast<std::uint64_t>(count)
                                                 : static_cast<std::uint64_t>(count)));
}

std::string format_bits(Count bits) {
  if (bits % 8 != 0) return format_count(bits) + (bits == 1 ? " bit" : " bits");
  Count amount = bits / 8;
  const char* unit = " B";
  // Small sizes stay in bytes, so that a shortfall reads in the same unit as its neighbours.
  if (amount >= 8192) {
    for (const char* larger : {" KiB", " MiB", " GiB"}) {
      if (amount % 1024 != 0) break;
      amount /= 1024;
      unit = larger;
    }
  }
  return format_count(amount) + unit;
}

}  // namespace tilewright
