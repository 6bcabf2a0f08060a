troupe_layer(graph COLD
  SOURCES builtin_ops.cpp expr.cpp fork_kernel.cpp forking.cpp phase_step.cpp
          op_check.cpp gradients.cpp layout.cpp lowering.cpp ops_appliers.cpp
          ops_elementwise.cpp ops_layers.cpp ops_movement.cpp ops_reductions.cpp ops_sampling.cpp
          plan.cpp region_kernel.cpp row_split.cpp tiling.cpp trace.cpp
  USES troupe_config)
set_source_files_properties(fork_kernel.cpp region_kernel.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
