#include "model/link/direct_price.h"

#include <algorithm>

namespace tilewright {

Cost direct_price(const Memory& host, Role role, bool written, bool timed) {
  for (const Role other : kRoles) {
    if (!host.holds[role]) role = other;
  }
  const Direction direction = !written               ? Direction::read
                              : role == Role::output ? Direction::update
                                                     : Direction::fill;
  Cost price{host.pj[direction] / host.width_of(role, direction)};
  for (const Port& port : host.ports) {
    if (timed && port.bandwidth > 0 && port.carries[role][direction]) {
      price.cycles = std::max(price.cycles, 1 / port.bandwidth);
    }
  }
  return price;
}

}  // namespace tilewright
