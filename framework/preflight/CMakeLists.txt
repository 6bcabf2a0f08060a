troupe_layer(preflight COLD USES troupe_learning)
set_source_files_properties(device_check.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
