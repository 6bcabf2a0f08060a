add_subdirectory(ops)
troupe_layer(trace COLD USES troupe_ops troupe_system)
set_source_files_properties(binary_weights.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
add_subdirectory(compile)
