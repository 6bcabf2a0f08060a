troupe_layer(graph COLD
  SOURCES binary_calls.cpp binary_weights.cpp builtin_ops.cpp expr.cpp
          fork_kernel.cpp forking.cpp gradients.cpp
          layout.cpp lowering.cpp op_check.cpp ops_appliers.cpp ops_binary_layers.cpp
          ops_elementwise.cpp ops_layers.cpp ops_movement.cpp ops_reductions.cpp ops_sampling.cpp
          phase_step.cpp plan.cpp region_kernel.cpp row_split.cpp tiling.cpp trace.cpp
  USES troupe_config)
set_source_files_properties(binary_weights.cpp fork_kernel.cpp region_kernel.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
