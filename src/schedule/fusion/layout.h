#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/mapping/traffic.h"
#include "core/schedule/schedule.h"

// From decisions to groups: their stages, buffers and kernels, without nests or offsets.
namespace tilewright::schedule {

inline constexpr Count kOffchipAlignmentBits = 128;

// Bits for each memory; kUnlimited where nothing limits them.
using Room = std::vector<Count>;

// Where each value lies, by value.
using Homes = std::vector<int>;

Room capacities_of(const StepGraph& graph);
Homes offchip_homes(const StepGraph& graph);

// The bits of so many elements of a value, rounded up to the memory's alignment.
Count block_size(const StepGraph& graph, int value, int memory, const std::vector<Count>& window);
Count block_size(const StepGraph& graph, int value, int memory);

// For each step and the end, the bits in each memory of the values that are live as it starts.
// A value whose home is kNone takes none.
std::vector<Room> loads_of(const StepGraph& graph, const Homes& homes);

// The values that a step brings to life.
std::vector<int> newborn(const StepGraph& graph, int step);

// Takes bits from a memory, and tells whether it had them.
bool take(Room& room, int memory, Count bits);

// A value that cannot lie in a group's memory rolls through its own off chip.
int buffer_home(const Value& value, int buffer_memory);

// Where a group would hold a constant that lies off chip, or kNone: every tile of the step must
// read all of it.
int holding_memory(const StepGraph& graph, const Step& step, int operand,
                   const std::vector<int>& cut_dimensions);

// Gives each memory of a problem the size that is left to it.
void set_room(const StepGraph& graph, const Step& step, const Room& free, Problem& problem);

// How far a group is laid out: to the room that it leaves free, or to its kernels.
enum class Detail : std::uint8_t { room, kernels };

// `free` is what the values that are live as the group starts leave. Empty when the decision is
// none that the steps allow, or its buffers do not fit.
std::optional<Group> lay_out_group(const StepGraph& graph, const Decision& decision,
                                   const std::function<int(int value)>& home_of, Room free,
                                   Detail detail = Detail::kernels);

// The decisions must cover the steps in order. `homes` has the places of the constants.
// `refused` gets the first group for which the function above fails.
std::optional<Schedule> lay_out(const StepGraph& graph, const std::vector<Decision>& decisions,
                                Homes homes, const Room& capacities, int* refused = nullptr,
                                Detail detail = Detail::kernels);

// Each step alone, with every value off chip.
std::vector<Decision> layer_by_layer(const StepGraph& graph);

// The room that a kernel's tiles take beside the values, each at offset 0.
std::vector<TileSlot> slots_of(const StepGraph& graph, const Step& step, const Problem& problem,
                               const Traffic& traffic);

}  // namespace tilewright::schedule
