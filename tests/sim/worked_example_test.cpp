#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "core/workload/einsum.h"
#include "difference.h"
#include "model/traffic/traffic.h"
#include "sim/layer_simulator.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int kOutput = 0;
constexpr int kWeight = 1;
constexpr int kInput = 2;

// Fills, reads, updates and drains.
using Moves = std::array<Count, 4>;

Memory memory(const std::string& name) { return {.name = name, .holds = {{true, true, true}}}; }

class WorkedExample : public testing::Test {
 protected:
  void layer(const std::string& einsum, const std::map<std::string, Count>& sizes) {
    layer_ = parse_einsum(einsum);
    for (Dimension& dimension : layer_.dimensions) dimension.size = sizes.at(dimension.name);
  }

  // `dram`, then the lanes, each with a `buffer`.
  Problem problem() const {
    return make_problem(layer_,
                        {.levels = {dram_, lanes_, buffer_, Compute{"mac"}}, .assume = assume_});
  }

  // The model must give the same figures.
  void run(const std::vector<NestEntry>& entries) {
    const Nest nest = resolve(problem(), {.nest = entries});
    trace_.clear();
    traffic_ = simulate(problem(), nest, [&](const Transfer& sent) { trace_.push_back(sent); });
    EXPECT_EQ(difference(traffic_, count_traffic(problem(), nest)), "");
  }

  const Holding& dram(int operand) const { return traffic_.operands[operand].at(0); }
  const Holding& buffer(int operand) const { return traffic_.operands[operand].at(1); }
  static Count reads(const Holding& held) { return held.flows[Direction::read].elements; }
  static Moves moves(const Holding& held) {
    Moves all;
    std::ranges::transform(held.flows.values, all.begin(), &Flow::elements);
    return all;
  }
  static Mark keep(const std::string& operand) { return {"buffer", operand}; }

  Layer layer_;
  Memory dram_ = memory("dram");
  Array lanes_{"lanes", 4};
  Memory buffer_ = memory("buffer");
  ChipAssumptions assume_;
  Traffic traffic_;
  std::vector<Transfer> trace_;
};

TEST_F(WorkedExample, AShortLastTileMovesShort) {
  layer("O[m,n] += W[m,k] * I[k,n]", {{"m", 4}, {"n", 3}, {"k", 88}});
  const std::vector<NestEntry> nest{Loop{"n", 3}, keep("O"),    Loop{"k", 9}, keep("W"),
                                    keep("I"),    Loop{"m", 4}, Loop{"k", 10}};
  run(nest);
  EXPECT_EQ(reads(dram(kWeight)), 3 * 4 * 88);
  EXPECT_EQ(reads(dram(kInput)), 3 * 88);
  assume_.short_tiles_in_full = true;
  run(nest);
  EXPECT_EQ(reads(dram(kWeight)), 3 * 4 * 90);
  EXPECT_EQ(reads(dram(kInput)), 3 * 90);
}

TEST_F(WorkedExample, IdleLanesDoNoWork) {
  layer("O[m] += W[m,k] * I[k]", {{"m", 7}, {"k", 7}});
  run({Loop{"m", 2}, Loop{"k", 7}, Loop{"m", 4, "lanes"}});
  EXPECT_EQ(traffic_.points, 49);
  EXPECT_EQ(traffic_.steps, 14);
  EXPECT_EQ(traffic_.units, 4);
  EXPECT_EQ(reads(dram(kInput)), 14);
}

TEST_F(WorkedExample, AStrideSkipsInputs) {
  layer("O[k,x] += W[k,c] * I[c,2*x]", {{"k", 4}, {"c", 3}, {"x", 8}});
  run({keep("W"), Loop{"x", 8}, keep("I"), keep("O"), Loop{"k", 4}, Loop{"c", 3}});
  EXPECT_EQ(reads(dram(kWeight)), 12);
  EXPECT_EQ(reads(dram(kInput)), 3 * 8);
  buffer_.assume.strided_traffic = StridedTile::box;
  run({keep("I"), Loop{"x", 8}, Loop{"k", 4}, Loop{"c", 3}});
  EXPECT_EQ(reads(dram(kInput)), 3 * 15);
}

TEST_F(WorkedExample, AWindowKeepsItsOverlap) {
  layer("O[x] += W[r] * I[x+r]", {{"x", 12}, {"r", 5}});
  const std::vector<NestEntry> nest{Loop{"x", 12}, keep("I"), Loop{"r", 5}};
  run(nest);
  EXPECT_EQ(reads(dram(kInput)), 12 + 5 - 1);
  EXPECT_EQ(buffer(kInput).tile, 5);
  EXPECT_EQ(moves(dram(kOutput)), (Moves{0, 60 - 12, 60, 0}));
  buffer_.assume.keeps_overlap = false;
  run(nest);
  EXPECT_EQ(reads(dram(kInput)), 12 * 5);
}

TEST_F(WorkedExample, PaddingIsNotMoved) {
  layer("O[x] += W[r] * I[x+r-1]", {{"x", 6}, {"r", 3}});
  layer_.operands[kInput].indices[0].extent = 6;
  run({keep("I"), Loop{"x", 6}, Loop{"r", 3}});
  EXPECT_EQ(moves(buffer(kInput)), (Moves{6, 18 - 2, 0, 0}));
  EXPECT_EQ(traffic_.points, 6 * 3);
}

TEST_F(WorkedExample, PartialSumsAreWideAndFinalOnesNarrow) {
  layer("O[m,n] += W[m,k] * I[k,n]", {{"m", 8}, {"n", 8}, {"k", 16}});
  run({keep("O"), Loop{"k", 16}, Loop{"m", 8}, Loop{"n", 8}});
  EXPECT_EQ(buffer(kOutput).tile * buffer(kOutput).bits, 64 * 32);
  EXPECT_EQ(buffer(kOutput).flows[Direction::drain], (Flow{64, 8, 64}));
  EXPECT_EQ(dram(kOutput).bits, 8);
}

TEST_F(WorkedExample, NeighboursShareAHalo) {
  layer("O[x] += W[r] * I[x+r]", {{"x", 4}, {"r", 3}});
  const std::vector<NestEntry> nest{Loop{"x", 4, "lanes"}, keep("I"), Loop{"r", 3}};
  run(nest);
  EXPECT_EQ(reads(dram(kInput)), 4 + 3 - 1);
  EXPECT_EQ(buffer(kInput).flows[Direction::fill].elements, 4 * 3);
  dram_.assume.multicast = Multicast::identical;
  run(nest);
  EXPECT_EQ(reads(dram(kInput)), 4 * 3);
}

// Five sums make three trips to four lanes, and have a value on the last two.
TEST_F(WorkedExample, ASumResumesInOneLaneOfAReduction) {
  layer("O[m] += W[m,k] * I[k]", {{"m", 5}, {"k", 12}});
  const std::vector<NestEntry> nest{Loop{"k", 3}, Loop{"k", 4, "lanes"}, keep("O"), Loop{"m", 5}};
  run(nest);
  EXPECT_EQ(moves(dram(kOutput)), (Moves{0, 10, 15, 0}));
  EXPECT_EQ(moves(buffer(kOutput)), (Moves{10, 10, 60, 60}));
  assume_.partial_sums_to_all = true;
  run(nest);
  EXPECT_EQ(moves(buffer(kOutput)), (Moves{40, 40, 60, 60}));
}

TEST_F(WorkedExample, OneWordFeedsSeveralLanes) {
  layer("O[m] += W[m,k] * I[k]", {{"m", 4}, {"k", 5}});
  dram_.width = 64;
  dram_.assume.rounding = Rounding::transfer;
  lanes_.multicast = false;
  run({Loop{"k", 5}, Loop{"m", 4, "lanes"}});
  EXPECT_EQ(dram(kWeight).flows[Direction::read], (Flow{20, 8, 5}));
  EXPECT_EQ(dram(kInput).flows[Direction::read], (Flow{20, 8, 5}));
}

TEST_F(WorkedExample, AnOutputSlidesOnlyIfTheMemoryAboveKeepsIt) {
  layer("O[x+r] += W[r] * I[x]", {{"x", 4}, {"r", 3}});
  const Problem deep =
      make_problem(layer_, {.levels = {dram_, buffer_, memory("registers"), Compute{"mac"}}});
  for (const bool slides : {true, false}) {
    const Nest nest = resolve(deep, {.nest = {Loop{"x", 4}, Mark{"buffer", "O", slides},
                                              Mark{"registers", "O"}, Loop{"r", 3}}});
    const Traffic traffic = simulate(deep, nest);
    EXPECT_EQ(traffic.operands[kOutput][2].flows[Direction::drain].elements, slides ? 6 : 12);
    EXPECT_EQ(difference(traffic, count_traffic(deep, nest)), "");
  }
}

TEST_F(WorkedExample, TheTraceHasEachTransferAtItsStep) {
  layer("O[m] += W[m,k] * I[k]", {{"m", 2}, {"k", 2}});
  run({Loop{"k", 2}, keep("O"), Loop{"m", 2}});
  std::erase_if(trace_, [](const Transfer& sent) { return sent.operand != kOutput; });
  const auto sums = [](Count step, int from, int to, Count elements) {
    return Transfer{step, from, to, kOutput, 0, elements};
  };
  EXPECT_THAT(trace_, ElementsAre(sums(1, kComputeUnit, 1, 1), sums(2, kComputeUnit, 1, 1),
                                  sums(2, 1, 0, 2), sums(2, 0, 1, 2), sums(2, 1, kComputeUnit, 1),
                                  sums(3, kComputeUnit, 1, 1), sums(3, 1, kComputeUnit, 1),
                                  sums(4, kComputeUnit, 1, 1), sums(4, 1, 0, 2)));
}

TEST_F(WorkedExample, TheTraceNamesTheLane) {
  layer("O[m] = I[m]", {{"m", 5}});
  run({Loop{"m", 3, "lanes"}, keep("I"), Loop{"m", 2}});
  std::erase_if(trace_, [](const Transfer& sent) { return sent.from != 0; });
  EXPECT_THAT(trace_, ElementsAre(Transfer{0, 0, 1, 1, 0, 2}, Transfer{0, 0, 1, 1, 1, 2},
                                  Transfer{0, 0, 1, 1, 2, 1}));
}

TEST_F(WorkedExample, AHugeFactorCostsNoTime) {
  layer("O[m] = I[m]", {{"m", 3}});
  run({Loop{"m", 1'000'000'000'000}});
  EXPECT_EQ(traffic_.steps, 3);
}

TEST_F(WorkedExample, RefusesTooManyOperations) {
  layer("O[m] += W[m,k] * I[k]", {{"m", 100'000}, {"k", 100'000}});
  const auto attempt = [&] { run({Loop{"m", 100'000}, Loop{"k", 100'000}}); };
  EXPECT_THAT(attempt, ThrowsMessage<BadInput>(HasSubstr("10,000,000,000 operations")));
}

TEST_F(WorkedExample, RefusesTensorsThatItCannotFollow) {
  layer("O[m,n] = I[1000000*m,1000000*n]", {{"m", 5}, {"n", 5}});
  const auto attempt = [&] { run({Loop{"m", 5}, Loop{"n", 5}}); };
  EXPECT_THAT(attempt, ThrowsMessage<BadInput>(HasSubstr("limit of 1 GiB")));
  EXPECT_TRUE(trace_.empty());
}

}  // namespace
}  // namespace tilewright
