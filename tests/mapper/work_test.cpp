// What a search reaches within an amount of counted work.

#include <fmt/format.h>

#include "../io/files.h"
#include "mapper/bounds/switches.h"
#include "mapper/mapper.h"
#include "model/validity.h"

namespace tilewright {
namespace {

class Work : public testing::WithFiles {
 protected:
  MapRequest request_of(const std::string& layers, const std::string& chip) {
    job_ = load(layers, chip);
    return {make_problem(*layers_of(job_.network).front(), job_.chip.value()),
            job_.chip.value().constraints};
  }

  static MappedLayer map(const MapRequest& request, double seconds_of_work,
                         mapper::BoundProbe* probe = nullptr) {
    Budget budget(std::nullopt, static_cast<std::int64_t>(seconds_of_work * kWorkPerSecond),
                  nullptr);
    const MapOptions options{
        .objective = Objective::energy, .threads = 1, .budget = &budget, .probe = probe};
    return map_layers({&request, 1}, options).front();
  }

 private:
  Job job_;
};

// Three tensors contend for a small buffer, above three small registers.
constexpr const char* kProduct = R"(layers:
  - {einsum: "O[t,k] += W[k,c] * I[t,c]", sizes: {t: 2048, k: 1280, c: 3072}})";
constexpr const char* kSmallBuffers = R"(constraints: {bypass: false}
levels:
  - {memory: dram, width: 64, read_pj: 640, write_pj: 700}
  - {memory: buffer, size: 32 KiB, width: 128, read_pj: 18, write_pj: 21}
  - {array: rows, size: 32}
  - {array: columns, size: 64}
  - {memory: inputs, size: 32 B, holds: [input], read_pj: 0.04, write_pj: 0.046}
  - {memory: weights, size: 256 B, holds: [weight], read_pj: 0.1, write_pj: 0.115}
  - {memory: sums, size: 4 B, holds: [output], read_pj: 0.04, write_pj: 0.046}
  - {compute: mac, pj: 0.25})";

TEST_F(Work, TheJointBoundProvesAProductThatThePairwiseOnesLeaveOpen) {
  const MapRequest request = request_of(kProduct, kSmallBuffers);
  const MappedLayer found = map(request, 0.5);
  EXPECT_TRUE(found.proven);
  mapper::BoundProbe without;
  without.off[static_cast<int>(mapper::Bound::joint)] = true;
  const MappedLayer open = map(request, 0.3, &without);
  EXPECT_LT(open.lower_bound, 0.97 * found.value);
  EXPECT_GE(open.value, found.value * (1 - 1e-12));
}

TEST_F(Work, AnAnswerIsGoodLongBeforeItsProof) {
  const MapRequest request = request_of(kProduct, kSmallBuffers);
  const MappedLayer early = map(request, 0.06);
  EXPECT_FALSE(early.proven);
  EXPECT_LT(early.value, 1.02 * map(request, 0.5).value);
}

// The output stays in a buffer that holds its final sums, but not its partial ones.
TEST_F(Work, TheBoundKnowsThatSumsCannotSpill) {
  const MapRequest request = request_of(
      R"(layers:
  - {einsum: "O[t,k] += W[k,c] * I[t,c]", sizes: {t: 128, k: 768, c: 3072}})",
      R"(precision: {weight: 8, input: 8, output: 8, accumulator: 32}
constraints: {bypass: false}
levels:
  - {memory: dram, holds: [weight, input], read_pj: 100, write_pj: 100}
  - {memory: buffer, size: 108 KiB, read_pj: 1, write_pj: 1}
  - {array: rows, size: 14}
  - {array: columns, size: 12}
  - {memory: sums, size: 48 B, holds: [output], read_pj: 0.1, write_pj: 0.1}
  - {memory: weights, size: 224 B, holds: [weight], read_pj: 0.1, write_pj: 0.1}
  - {compute: mac, pj: 0.2})");
  EXPECT_TRUE(map(request, 0.05).proven);
}

std::string deep_chip(int buffers) {
  std::string chip = "levels:\n  - {memory: dram, read_pj: 100, write_pj: 100}\n";
  for (int level = buffers; level > 0; --level) {
    chip += fmt::format("  - {{memory: level{}, size: {} B, read_pj: {pj}, write_pj: {pj}}}\n",
                        level, 2 << level, fmt::arg("pj", 0.05 * (1 << level)));
  }
  return chip + "  - {compute: mac, pj: 0.2}\n";
}

TEST_F(Work, ADeepHierarchyGetsAnAnswerBeforeItsBypassChoicesAreListed) {
  const MapRequest request = request_of(kProduct, deep_chip(10));
  const MappedLayer found = map(request, 0.01);
  EXPECT_FALSE(found.proven);
  EXPECT_TRUE(
      violations_of(request.problem, found.nest, found.cost.traffic, request.constraints).empty());
  EXPECT_NEAR(found.lower_bound, 0.2 * 2048 * 1280 * 3072, 1);
}

// The sample holds no choice that keeps the lowest two levels alone.
TEST_F(Work, ADeepHierarchyIsProvenOverAllBypassChoices) {
  const char* layer = R"(layers:
  - {einsum: "O[t,k] += W[k,c] * I[t,c]", sizes: {t: 2, k: 3, c: 2}})";
  const MappedLayer deep = map(request_of(layer, deep_chip(6)), 4);
  ASSERT_TRUE(deep.proven);
  EXPECT_LE(deep.value, map(request_of(layer, deep_chip(2)), 4).value * (1 + 1e-12));
}

}  // namespace
}  // namespace tilewright
