#include <gmock/gmock.h>

#include "commands/job/totals.h"
#include "commands/request/requests.h"
#include "report/reports.h"
#include "tilewright/arena.h"
#include "tilewright/tiling.h"

namespace tilewright {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const api::Source kProduct{"product", R"(
dims: {m: null}
layers: [{name: fc, einsum: "O[m] += W[m,k] * I[k]", sizes: {m: m, k: 6}}])"};

api::Source chip_with(const std::string& size) {
  return {"chip", "levels: [{memory: dram, read_pj: 100, write_pj: 100}, {memory: sram, size: " +
                      size + ", bypass: false}, {array: lanes, size: 4}, {compute: mac}]"};
}

// docs/architecture.md quotes the first lines.
TEST(Tilings, HaveTheFiguresOfARun) {
  NetworkMapRequest request;
  request.sources = {.workloads = {"resnet18"}, .architectures = {"edge"}};
  request.objective = Objective::edp;
  Session session;
  const Result result = run(request, session);
  const std::string table = to_text(result);

  const Totals totals = totals_of(result);
  Totals sum;
  for (const api::Tiling& tiling :
       api::find_tilings({"resnet18"}, {"edge"}, {.objective = api::Objective::edp}).layers) {
    EXPECT_THAT(table, HasSubstr(tiling.layer));
    sum.energy_pj += tiling.energy_pj;
    sum.cycles += tiling.cycles;
  }
  EXPECT_DOUBLE_EQ(sum.energy_pj, totals.energy_pj);
  EXPECT_DOUBLE_EQ(sum.cycles, totals.cycles);
}

TEST(Tilings, FollowTheirConstraints) {
  const api::Source nest{"nest", R"(nest: [{keep: {sram: [I]}}, {for: {m: 2}},
    {keep: {sram: [W, O]}}, {unroll: {lanes: {m: 4}}}, {for: {k: 6}}])"};
  const api::Tiling tiling =
      api::find_tilings(kProduct, chip_with("1 KiB"), {.constraints = nest, .dims = {{"m", 8}}})
          .layers.at(0);
  std::vector<std::string> loops;
  for (const api::Loop& loop : tiling.loops) {
    loops.push_back(loop.dimension + std::to_string(loop.factor) + loop.array);
  }
  EXPECT_THAT(loops, ElementsAre("m2", "m4lanes", "k6"));
  std::vector<std::string> tiles;
  for (const api::Tile& tile : tiling.tiles) {
    if (tile.memory != "sram") continue;
    tiles.push_back(std::to_string(tile.depth) + tile.operand + std::to_string(tile.elements));
  }
  EXPECT_THAT(tiles, ElementsAre("0I6", "1O4", "1W24"));
  EXPECT_EQ(tiling.energy_pj, 100 * (48 + 6 + 8));
}

TEST(Tilings, ThrowThePublicErrors) {
  EXPECT_THAT([] { api::find_tilings({"resnet18"}, {"edgy"}); },
              ThrowsMessage<api::BadInput>(HasSubstr("did you mean 'edge'?")));
  const api::TilingOptions sized{.dims = {{"m", 8}}};
  EXPECT_THROW(api::find_tilings(kProduct, chip_with("1 B"), sized), api::Infeasible);
  EXPECT_THROW(api::find_tilings(kProduct, {"product", "levels: []"}, sized), api::BadInput);
  EXPECT_THROW(api::find_tilings({"resnet18"}, {"edge"}, {.threads = -1}), api::BadInput);
}

TEST(Arena, SharesWhereItMay) {
  std::vector<api::Buffer> buffers{{"in", 64, 0, 1}, {"out", 64, 1, 2}};
  const api::Arena apart = api::plan_arena(buffers, {.capacity = 100});
  EXPECT_FALSE(apart.fits);
  EXPECT_EQ(apart.lower_bound, 128);

  buffers[1].may_overwrite = {0};
  const api::Arena shared = api::plan_arena(buffers);
  EXPECT_THAT(shared.offsets, ElementsAre(0, 0));
  EXPECT_TRUE(shared.proven);
}

TEST(Arena, NeverOverwritesABufferThatLivesOn) {
  EXPECT_EQ(api::plan_arena({{"a", 100, 0, 5, 1}, {"b", 100, 1, 2, 1, {}, {0}}}).bytes, 200);
  EXPECT_EQ(api::plan_arena({{"a", 100, 1, 2, 1}, {"b", 100, 0, 3, 1, {}, {0}}}).bytes, 200);
}

TEST(Arena, ThrowsThePublicErrors) {
  EXPECT_THROW(api::plan_arena({{"backwards", 8, 2, 1}}), api::BadInput);
  EXPECT_THROW(api::plan_arena({{.name = "alone", .size = 8, .may_overwrite = {1}}}),
               api::BadInput);
  EXPECT_THROW(api::plan_arena({{"a", 8, 0, 1, 1, 0}, {"b", 8, 1, 2, 1, 4}}), api::Infeasible);
}

}  // namespace
}  // namespace tilewright
