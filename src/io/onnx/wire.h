#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace onnx {
class ModelProto;
}

namespace tilewright::onnx_import {

// The model's encoding without the payloads of large tensors. `release` is called after every few
// MiB of them, since the system maps many pages around each header that is read. Throws BadInput.
std::string without_weights(std::string_view bytes, const std::string& file,
                            const std::function<void()>& release = {});

// Parses all but the payloads of large tensors. Throws BadInput.
void parse_without_weights(std::string_view bytes, const std::string& file,
                           ::onnx::ModelProto& model);

}  // namespace tilewright::onnx_import
