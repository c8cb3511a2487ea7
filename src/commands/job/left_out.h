#pragma once

#include <string>
#include <vector>

#include "core/workload/network.h"

// The operators that totals leave out, and which of them a total cannot do without.
namespace tilewright {

struct NotModelled {
  std::string name;
  std::string op;
  std::string reason;
  // It has weights or was compiled for an NPU, so it may be most of the network's work.
  bool essential = false;
};

std::vector<NotModelled> list_not_modelled(const Network& network);

// Why totals without these operators are no measure of the network. Empty if they are one.
std::string why_incomplete(const std::vector<NotModelled>& operators);

}  // namespace tilewright
