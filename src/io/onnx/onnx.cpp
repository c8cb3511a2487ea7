#include "io/onnx/onnx.h"

#include "core/workload/widths.h"
#include "io/onnx/importer.h"
#include "io/onnx/operators/channels.h"
#include "io/onnx/wire.h"

namespace tilewright {

Network read_onnx(std::string_view bytes, const std::string& file, const LoadOptions& options,
                  Notices& notices, OnnxNodes* nodes) {
  google::protobuf::Arena arena;
  auto* model = google::protobuf::Arena::CreateMessage<::onnx::ModelProto>(&arena);
  onnx_import::parse_without_weights(bytes, file, *model);
  Network network = onnx_import::Importer(*model, file, options, notices).run(nodes);
  onnx_import::name_channels(network);
  keep_own_widths(network);
  return network;
}

}  // namespace tilewright
