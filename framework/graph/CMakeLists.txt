troupe_layer(graph COLD
  SOURCES builtin_ops.cpp gradient_check.cpp gradients.cpp layout.cpp lowering.cpp ops_appliers.cpp
          ops_elementwise.cpp ops_layers.cpp ops_movement.cpp ops_reductions.cpp ops_sampling.cpp
          plan.cpp region_kernel.cpp row_split.cpp tiling.cpp trace.cpp
  USES troupe_config)
set_source_files_properties(region_kernel.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
