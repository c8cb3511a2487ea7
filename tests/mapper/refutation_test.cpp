#include "../io/files.h"
#include "mapper/mapper.h"
#include "search/budget.h"

namespace tilewright {
namespace {

using Refutation = testing::WithFiles;

// The scheduler asks this of many kernels, and waits for each answer whatever its time limit.
TEST_F(Refutation, EvenMappingsWhosePartialSumsOverfillTheTopTakeLittleWork) {
  const Job job = load(R"(layers:
  - {name: a, einsum: "O[k,y,x] += W[k,c] * I[c,y,x]", sizes: {k: 640, c: 320, y: 7, x: 7}})",
                       R"(precision: {weight: 8, input: 8, output: 8, accumulator: 32}
levels:
  - {memory: dram, holds: [weight, input], read_pj: 100, write_pj: 100}
  - {memory: buffer, size: 96 KiB, read_pj: 2, write_pj: 2}
  - {array: rows, size: 8}
  - {array: cols, size: 8}
  - {memory: regs, size: 4 B, holds: [weight], read_pj: 1, write_pj: 1}
  - {compute: mac, pj: 1})");
  const MapRequest request{make_problem(*layers_of(job.network).front(), job.chip.value()),
                           {.even = true, .divisors = true}};
  Budget budget(std::nullopt, kDefaultWork, nullptr);
  EXPECT_EQ(map_each({&request, 1}, {.threads = 1, .budget = &budget}).front().status(),
            Status::infeasible);
  EXPECT_LT(budget.spent(), 0.05 * kWorkPerSecond);
}

}  // namespace
}  // namespace tilewright
