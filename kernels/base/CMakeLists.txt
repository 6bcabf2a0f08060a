troupe_layer(base USES fmt::fmt ${CMAKE_DL_LIBS})
target_compile_definitions(troupe_base PRIVATE TROUPE_MODULE_DIR="${TROUPE_MODULE_DIR}")
set_source_files_properties(divergence.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_UNITY_BUILD_INCLUSION ON)
