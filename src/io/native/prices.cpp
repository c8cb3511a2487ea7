#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/native/fields.h"

namespace tilewright::native {
namespace {

// The bits that one price of this direction buys.
int access_bits(const Memory& memory, Direction direction) {
  std::set<int> widths;
  for (const Role role : kRoles) {
    // Only outputs are updated and drained.
    const bool moves =
        role == Role::output || direction == Direction::fill || direction == Direction::read;
    if (memory.holds[role] && moves) widths.insert(memory.width_of(role, direction));
  }
  if (widths.size() > 1 || memory.clusters != kUnlimited) {
    throw BadInput(memory.where,
                   fmt::format("'{}' has a price per bit, but its {} have no one width",
                               memory.name, name_of(direction)),
                   "with 'clusters', or ports of several widths, give the price of an access");
  }
  return widths.empty() ? memory.width : *widths.begin();
}

}  // namespace

void read_prices(const Yaml& map, AccessPrices& prices) {
  const auto read = [&](const char* key, std::initializer_list<Direction> directions) {
    const auto value = map.find(key);
    if (!value) return;
    const AccessPrice price = parse_access_price(value->text(), value->where());
    for (const Direction direction : directions) prices[direction] = price;
  };
  read("read_pj", {Direction::read, Direction::drain});
  read("write_pj", {Direction::fill, Direction::update});
  read("fill_pj", {Direction::fill});
  read("update_pj", {Direction::update});
  read("drain_pj", {Direction::drain});
}

void apply_prices(const AccessPrices& prices, Memory& memory) {
  for (const Direction direction : kDirections) {
    const auto [pj, per_bit] = prices[direction].value_or(AccessPrice{});
    memory.pj[direction] = per_bit ? pj * access_bits(memory, direction) : pj;
  }
}

void MissingPrices::check(const Memory& memory, const AccessPrices& prices) {
  priced_ = priced_ || !memory.component.empty() || std::ranges::max(memory.pj.values) > 0;
  if (!memory.component.empty() || memory.holds == RoleSet{}) return;
  const bool reads = prices[Direction::read].has_value();
  const bool writes = prices[Direction::fill] || prices[Direction::update];
  if (reads && writes) return;
  add(memory.where, memory.name,
      reads    ? "'write_pj'"
      : writes ? "'read_pj'"
               : "'read_pj' or 'write_pj'",
      "those accesses");
}

void MissingPrices::check(const Compute& compute, const Yaml& map) {
  const bool derived = !compute.component.empty() || compute.in_memory;
  priced_ = priced_ || derived || compute.pj > 0;
  if (!derived && !map.has("pj")) add(compute.where, compute.name, "'pj'", "its operations");
}

void MissingPrices::add(const SourceLocation& where, const std::string& level, const char* keys,
                        const char* free) {
  missing_.push_back(located(
      where, fmt::format("'{}' has no {}, so {} are free; give a price, or 0", level, keys, free)));
}

void MissingPrices::report(Notices& notices) const {
  if (priced_) notices.insert(notices.end(), missing_.begin(), missing_.end());
}

}  // namespace tilewright::native
