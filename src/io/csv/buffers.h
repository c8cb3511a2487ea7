#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/schedule/plan.h"

// MiniMalloc's table of buffers.
namespace tilewright {

struct BufferTable {
  AllocationProblem problem;
  std::vector<Count> traffic;  // For each buffer; empty without that column.
};

// Whether one of its first lines has at least two of the table's column names.
bool looks_like_buffer_csv(std::string_view text);

// Throws BadInput. `alignment` is for the buffers that state none.
BufferTable read_buffer_csv(std::string_view text, const std::string& file, Count alignment,
                            Notices& notices);

// The table of buffers that all have an offset. It reads back with every buffer fixed.
std::string write_buffer_csv(std::span<const Buffer> buffers);

}  // namespace tilewright
