troupe_layer(graph COLD
  SOURCES builtin_ops.cpp gradient_check.cpp gradients.cpp layout.cpp lowering.cpp ops_appliers.cpp ops_elementwise.cpp
          ops_layers.cpp ops_movement.cpp ops_reductions.cpp ops_sampling.cpp plan.cpp trace.cpp
  USES troupe_config)
