#pragma once

// The keys of a native chip for the energy of an access.

#include <optional>

#include "core/base/units.h"
#include "core/chip/architecture.h"
#include "io/text/yaml.h"

namespace tilewright::native {

// What a memory states. A price per bit waits for the width, which a part may change.
using AccessPrices = PerDirection<std::optional<AccessPrice>>;

// A key that is absent leaves its price as it is.
void read_prices(const Yaml& map, AccessPrices& prices);

// Gives the memory the price of each kind of access.
void apply_prices(const AccessPrices& prices, Memory& memory);

// The levels that leave out a price. Beside other prices, that is more often a slip than a level
// that costs nothing.
class MissingPrices {
 public:
  void check(const Memory& memory, const AccessPrices& prices);
  void check(const Compute& compute, const Yaml& map);

  // Names them, unless the chip has no price at all and so is about time alone.
  void report(Notices& notices) const;

 private:
  void add(const SourceLocation& where, const std::string& level, const char* keys,
           const char* free);

  bool priced_ = false;
  Notices missing_;
};

}  // namespace tilewright::native
