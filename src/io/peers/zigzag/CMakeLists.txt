tilewright_module(io_zigzag LIGHT USES core model io_base io_costs io_native io_onnx)
