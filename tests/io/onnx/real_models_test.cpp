#include <nlohmann/json.hpp>

#include "io/text/file.h"
#include "model.h"
#include "support/shared.h"

namespace tilewright::testing {
namespace {

Network read_shared(const std::string& name, const LoadOptions& options = {}) {
  const MappedFile file(shared_folder() / name);
  EXPECT_TRUE(is_onnx(file.bytes()));
  Notices notices;
  return read_onnx(file.bytes(), name, options, notices);
}

// Every activation has a shape, and is written once before it is read.
void expect_sound_graph(const Network& network) {
  std::vector<bool> written(network.tensors.size());
  for (const int input : network.subgraphs[0].inputs) written[input] = true;
  for (const Operator& op : network.subgraphs[0].operators) {
    for (const int input : op.inputs) {
      EXPECT_TRUE(input < 0 || written[input] ||
                  network.tensors[input].storage == Storage::constant)
          << op.name;
    }
    for (const int output : op.outputs) {
      if (output < 0) continue;
      EXPECT_FALSE(written[output]) << op.name;
      EXPECT_TRUE(network.tensors[output].shape.has_value()) << op.name;
      written[output] = true;
    }
  }
}

TEST(OnnxRealModels, HaveTheReferenceMacs) {
  SKIP_WITHOUT_SHARED();
  const auto references =
      nlohmann::json::parse(read_file(shared_folder() / "peers/onnx/macs.json"));
  ASSERT_FALSE(references.empty());
  for (const auto& entry : references.items()) {
    SCOPED_TRACE(entry.key());
    const nlohmann::json& reference = entry.value();
    const Network network =
        read_shared("peers/onnx/" + entry.key(), {.shapes = reference["inputs"]});
    EXPECT_EQ(macs_of(network), reference["macs"].get<Count>() +
                                    reference.value("macs_inside_fused_attention", Count{0}));
    expect_sound_graph(network);
  }
}

TEST(OnnxRealModels, GiveTheResultsOfPublicReports) {
  SKIP_WITHOUT_SHARED();
  EXPECT_EQ(macs_of(read_shared("reports/oblong_conv.onnx")), 13'500);
  EXPECT_EQ(macs_of(read_shared("reports/depthwise.onnx")), 6'912);
  EXPECT_EQ(macs_of(read_shared("reports/upsample.onnx")), 1'680);
  EXPECT_EQ(macs_of(read_shared("reports/lstm.onnx")), 4'032);
  EXPECT_EQ(macs_of(read_shared("reports/branches.onnx")), 2'880);
  EXPECT_EQ(macs_of(read_shared("reports/computed_weights.onnx",
                                {.dims = {{"height", 10}, {"width", 14}}})),
            10'368);
  EXPECT_THROW(read_shared("reports/computed_weights.onnx"), BadInput);
}

TEST(OnnxRealModels, ReadTheNewestOperatorsAndCaches) {
  SKIP_WITHOUT_SHARED();
  const auto read = [](const std::string& name) {
    return read_shared("faults/formats/" + name + ".onnx");
  };
  EXPECT_EQ(macs_of(read("gemm_rank3")), 512);
  EXPECT_EQ(macs_of(read("swiglu")), 512);
  EXPECT_EQ(macs_of(read("packed_weights")), 1'024);
  EXPECT_EQ(macs_of(read("gqa_window_cache")), 4'096);
  EXPECT_EQ(shape_of(read("gqa_fixed_cache"), "present_key"), (Shape{1, 2, 64, 32}));
  const Network narrow = read("gqa_int4_cache");
  EXPECT_EQ(shape_of(narrow, "present_key"), (Shape{1, 2, 16, 32}));
  EXPECT_EQ(tensor(narrow, "present_key").bits, 4);
}

}  // namespace
}  // namespace tilewright::testing
