#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tilewright/error.h"

namespace tilewright::api {

struct Buffer {
  std::string name;
  std::int64_t size = 0;   // In bytes.
  std::int64_t first = 0;  // The steps in which it is live, both included.
  std::int64_t last = 0;
  std::int64_t alignment = 1;
  std::optional<std::int64_t> offset = {};  // Fixed in advance.
  // The indices of buffers whose very address it may take, as an operator that works in place.
  // It does so only where the other's last step is its own first.
  std::vector<std::size_t> may_overwrite = {};
};

struct ArenaOptions {
  std::optional<std::int64_t> capacity = {};  // Stop at the first placement within it.
  std::optional<double> time_limit = {};      // Seconds; empty for the default.
  const std::atomic<bool>* stop = nullptr;    // Once set, the best so far is returned.
};

// Always a valid placement, which an independent checker has passed.
struct Arena {
  std::vector<std::int64_t> offsets;  // One for each buffer.
  std::int64_t bytes = 0;
  std::int64_t lower_bound = 0;  // Above the capacity, it proves that nothing fits.
  bool proven = false;           // The two are equal.
  bool fits = true;
};

// The smallest arena that is found in the time. Throws BadInput, and Infeasible where fixed
// offsets collide.
Arena plan_arena(const std::vector<Buffer>& buffers, const ArenaOptions& options = {});

}  // namespace tilewright::api
