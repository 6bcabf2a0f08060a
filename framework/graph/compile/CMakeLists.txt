troupe_layer(graph COLD USES troupe_trace)
set_source_files_properties(fork_kernel.cpp region_kernel.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
