add_custom_command(OUTPUT onnx.pb.cc onnx.pb.h
  COMMAND ${Protobuf_PROTOC_EXECUTABLE} --cpp_out=. -I ${CMAKE_CURRENT_SOURCE_DIR} onnx.proto
  DEPENDS onnx.proto)
add_library(tilewright_onnx_schema STATIC onnx.pb.cc)
target_include_directories(tilewright_onnx_schema SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(tilewright_onnx_schema SYSTEM PUBLIC ${Protobuf_INCLUDE_DIRS})
target_link_libraries(tilewright_onnx_schema PUBLIC
  $<IF:${for_program},protobuf::libprotobuf-lite,${PROTOBUF_SHARED}>)
target_compile_options(tilewright_onnx_schema PRIVATE $<$<CONFIG:Release>:${TILEWRIGHT_LIGHT_FLAGS}>)

tilewright_module(io_onnx LIGHT USES core io_base LIBRARIES tilewright_onnx_schema)
