#pragma once

#include <functional>
#include <string>
#include <vector>

#include "schema_generated.h"

namespace tilewright::tflite {

// Writes small TFLite files. Tensors and operators go into the newest subgraph.
class ModelWriter {
 public:
  using Ints = std::vector<int>;
  template <class Table>
  using Ref = flatbuffers::Offset<Table>;
  struct Options {
    wire::Options kind = wire::Options::NONE;
    Ref<void> table;
  };

  ModelWriter() { buffers.push_back(wire::CreateBuffer(out)); }

  int tensor(const Ints& shape, wire::Type type = wire::Type::INT8, unsigned buffer = 0,
             bool variable = false) {
    tensors_.push_back(wire::CreateTensorDirect(out, &shape, type, buffer, nullptr, 0, variable));
    return static_cast<int>(tensors_.size()) - 1;
  }

  unsigned buffer(const std::vector<std::uint8_t>& data) {
    out.ForceVectorAlignment(data.size(), 1, 16);
    buffers.push_back(wire::CreateBufferDirect(out, &data));
    return buffers.size() - 1;
  }

  int weights(const Ints& shape, wire::Type type = wire::Type::INT8) {
    return tensor(shape, type, buffer({1, 2, 3, 4}));
  }

  int state(const Ints& shape) { return tensor(shape, wire::Type::INT8, 0, true); }

  int numbers(const Ints& values) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(values.data());
    return tensor({static_cast<int>(values.size())}, wire::Type::INT32,
                  buffer({bytes, bytes + 4 * values.size()}));
  }

  void op(wire::Builtin kind, const Ints& inputs, const Ints& outputs) {
    op(kind, inputs, outputs, {});
  }

  void op(wire::Builtin kind, const Ints& inputs, const Ints& outputs, Options options) {
    const auto short_code = static_cast<std::int8_t>(std::min(static_cast<int>(kind), 127));
    codes_.push_back(wire::CreateCodeDirect(
        out, short_code, kind == wire::Builtin::CUSTOM ? custom.c_str() : nullptr, 1,
        short_codes_only ? wire::Builtin::ADD : kind));
    operators_.push_back(wire::CreateOperatorDirect(out, codes_.size() - 1, &inputs, &outputs,
                                                    options.kind, options.table));
  }

  void subgraph(const Ints& inputs, const Ints& outputs) {
    subgraphs_.push_back(
        wire::CreateSubgraphDirect(out, &tensors_, &inputs, &outputs, &operators_));
    tensors_.clear();
    operators_.clear();
  }

  std::string finish(const std::function<void()>& add_fields = [] {}) {
    const auto codes = out.CreateVector(codes_);
    const auto subgraphs = out.CreateVector(subgraphs_);
    const auto buffer_list = out.CreateVector(buffers);
    const auto metadata_list = out.CreateVector(metadata);
    wire::ModelBuilder model(out);
    model.add_version(3);
    model.add_codes(codes);
    model.add_subgraphs(subgraphs);
    model.add_buffers(buffer_list);
    model.add_metadata(metadata_list);
    add_fields();
    wire::FinishModelBuffer(out, model.Finish());
    return {reinterpret_cast<const char*>(out.GetBufferPointer()), out.GetSize()};
  }

  flatbuffers::FlatBufferBuilder out;
  std::vector<Ref<wire::Buffer>> buffers;
  std::vector<Ref<wire::Metadata>> metadata;
  std::string custom = "Mystery";
  bool short_codes_only = false;

 private:
  std::vector<Ref<wire::Tensor>> tensors_;
  std::vector<Ref<wire::Operator>> operators_;
  std::vector<Ref<wire::Code>> codes_;
  std::vector<Ref<wire::Subgraph>> subgraphs_;
};

}  // namespace tilewright::tflite
