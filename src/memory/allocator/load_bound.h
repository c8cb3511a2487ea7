#pragma once

#include "memory/allocator/packing.h"

namespace tilewright::packing {

// No placement is lower than this: the heaviest section, with what alignment must waste there and
// less what sharing can save, or the top of the highest fixed item.
Count load_bound(const Packing& packing);

// Every offset is a multiple of this.
Count offset_granule(const Packing& packing);

// The cells of such a size whose first byte the piece covers. No two pieces cover the same one.
Count cells_of(const Piece& piece, Count cell);

// The least height is a multiple of this.
Count height_granule(const Packing& packing);

}  // namespace tilewright::packing
