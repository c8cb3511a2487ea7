#include "mapper/bounds/port_bounds.h"

#include <algorithm>
#include <tuple>

namespace tilewright::mapper {

void PortBounds::choose(const PortTimer& timer, std::span<const LinkSummary> links, double steps,
                        double compute_cycles) {
  timer_ = &timer;
  steps_ = steps;
  compute_cycles_ = compute_cycles;
  ports_.assign(timer.ports().size(), {});
  for (const LinkSummary& link : links) {
    timer.lower_bound_of(link, steps, lower_bound_);
    for (int p = 0; p < std::ssize(ports_); ++p) {
      const double load = std::max(lower_bound_.whole[p], lower_bound_.steady[p]);
      if (load == 0) continue;
      Followed& port = ports_[p];
      port = {port.load + load, p, link.operand > 0 ? link.operand : port.input, port.links + 1};
    }
  }
  // A lone link's port is in load 0, though without the other links' edges.
  std::ranges::sort(ports_, {}, [&](const Followed& port) {
    return std::tuple(port.links < 2 && port.load < compute_cycles, -port.load, port.port);
  });
  ports_.resize(std::min<std::size_t>(ports_.size(), kPorts));
}

CostVector PortBounds::start() const {
  CostVector cost;
  for (int i = 0; i < kMaxLoads; ++i) {
    if (i <= kInputs || (i - 1 - kInputs) % kTerms == kTerms - 1) cost.load(i) = compute_cycles_;
  }
  return cost;
}

void PortBounds::set_loads(const LinkSummary& link, CostVector& cost) {
  timer_->lower_bound_of(link, steps_, lower_bound_);
  const auto edge = [&](int input) {
    return link.operand == 0 || link.operand == input ? lower_bound_.edge : 0;
  };
  double worst = compute_cycles_ + lower_bound_.edge;
  for (std::size_t p = 0; p < lower_bound_.late.size(); ++p) {
    worst = std::max(
        {worst, compute_cycles_ + lower_bound_.late[p] + lower_bound_.edge, lower_bound_.whole[p]});
  }
  int next = 0;
  const auto add = [&](double term) {
    if (next < kMaxLoads) cost.load(next++) = term;
  };
  add(worst);
  for (int input = 1; input <= kInputs; ++input) add(edge(input));
  for (const Followed& followed : ports_) {
    add(lower_bound_.whole[followed.port]);
    add(lower_bound_.steady[followed.port] + edge(followed.input));
    add(lower_bound_.late[followed.port] + edge(followed.input));
  }
  while (next < kMaxLoads) add(0);
}

}  // namespace tilewright::mapper
