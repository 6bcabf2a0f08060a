troupe_layer(export COLD
  SOURCES freezing.cpp onnx_export.cpp onnx_model.cpp onnx_ops.cpp
  USES troupe_run troupe_frozen)
target_include_directories(troupe_export SYSTEM PRIVATE ${TROUPE_PROTOZERO_INCLUDE})
