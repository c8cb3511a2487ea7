#include "command_test.h"
#include "support/shared.h"

namespace tilewright::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kChip = R"(
precision: {weight: 8, input: 8, output: 8}
levels:
  - {memory: dram, read_pj: 100, write_pj: 100, width: 64, bandwidth: 1 B/cycle}
  - {memory: sram, size: 64 KiB, read_pj: 2, write_pj: 2, width: 64}
  - {array: lanes, size: 16}
  - {compute: mac, pj: 1}
)";

// A float input, quantised for an 8-bit product. Only the tensor states a width.
constexpr const char* kQuantised = R"(
tensors: [{name: x, shape: [1024], bits: float32}]
layers:
  - {name: quantise, einsum: "O[k] = I[k]", sizes: {k: 1024}, from: {I: x}}
  - {name: fc, einsum: "O[n] += W[n,k] * I[k]", sizes: {n: 4, k: 1024}, from: {I: quantise}}
)";

class Widths : public CommandTest {
 protected:
  Widths() { write("chip.yaml", kChip); }

  Json total_with(const std::string& bits, const std::string& top = "") const {
    write("fc.yaml",
          top + "layers: [{einsum: 'O[n] += W[n,k] * I[k]', sizes: {n: 64, k: 64}, bits: " + bits +
              "}]");
    return total_of("fc.yaml");
  }

  Json total_of(const std::string& workload) const {
    const Json total = json("map " + workload + " --arch chip.yaml --objective cycles")["total"];
    return {total["cycles"], total["energy_pj"]};
  }
};

TEST_F(Widths, AChipNeverWidensANarrowFloat) {
  EXPECT_EQ(total_with("{W: float4}"), total_with("{W: int4}"));
  EXPECT_EQ(total_with("fp6"), total_with("6"));
  EXPECT_LT(total_with("{W: float4}")[0], total_with("8")[0]);
}

TEST_F(Widths, OnlyAModelThatIsNotQuantisedTakesTheChipsPrecision) {
  EXPECT_EQ(total_with("float16"), total_with("8"));
  EXPECT_EQ(total_with("{W: int4, I: float16, O: float16}"), total_with("{W: 4, I: 16, O: 16}"));
}

TEST_F(Widths, ActivationsAreTheInputAndTheOutputUnlessTheyHaveTheirOwn) {
  EXPECT_EQ(total_with("{weights: 4, activations: 16}"), total_with("{W: 4, I: 16, O: 16}"));
  EXPECT_EQ(total_with("{O: 32, activations: 16}"), total_with("{I: 16, O: 32}"));
  const auto with = [&](const std::string& flags) {
    return run("convert fc.yaml --to native " + flags).out;
  };
  const std::string each = with("--density input=0.5 --density output=0.25");
  EXPECT_THAT(each, HasSubstr("0.25"));
  EXPECT_EQ(with("--density activations=0.5 --density output=0.25"), each);
  EXPECT_EQ(with("--density output=0.25 --density activations=0.5"), each);
}

TEST_F(Widths, AFileMayAskForTheChipsPrecisionAndKeepsThatWhenConverted) {
  const Json plain = total_with("8");
  EXPECT_EQ(total_with("{W: float4, I: float32}", "requantise: true\n"), plain);
  write("again.yaml", run("convert fc.yaml --to native").out);
  EXPECT_EQ(total_of("again.yaml"), plain);
}

TEST_F(Widths, AQuantisedModelKeepsItsFloatInputEverywhere) {
  write("net.yaml", kQuantised);
  write("again.yaml", run("convert net.yaml --to native").out);
  for (const std::string file : {"net.yaml", "again.yaml"}) {
    EXPECT_EQ(json("inspect " + file)["layers"][0]["bits"]["I"], 32);
    EXPECT_GE(total_of(file)[0], 4096 + 1024 + 4096 + 1024);
    const std::string schedule = "schedule " + file + " --arch chip.yaml --objective cycles";
    EXPECT_GE(json(schedule)["total"]["cycles"], 4096 + 4096);
    EXPECT_THAT(run(schedule).err, Not(HasSubstr("takes the precision")));
    EXPECT_THAT(run("plan " + file).out, HasSubstr("4,096"));
  }
}

TEST_F(Widths, FourBitFloatsRunAsFastAsIntegersOnAnNpu) {
  SKIP_WITHOUT_SHARED();
  copy_from(shared_folder() / "faults/npu");
  EXPECT_NEAR(json("map fp4.yaml --arch npu.yaml")["total"]["cycles"].get<double>(), 123'482, 1);
}

}  // namespace
}  // namespace tilewright::testing
