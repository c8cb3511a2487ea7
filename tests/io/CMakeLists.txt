tilewright_test(io tilewright_io)

foreach(format onnx tflite peers peers/zigzag)
  add_subdirectory(${format})
endforeach()
