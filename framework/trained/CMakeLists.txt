troupe_layer(trained COLD USES troupe_frozen troupe_learning troupe_run)
set_source_files_properties(batch_policy.cpp policy_state.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
