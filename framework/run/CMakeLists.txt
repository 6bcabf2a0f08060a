troupe_layer(run COLD USES troupe_experiment)
target_link_libraries(troupe_run PRIVATE simdjson::simdjson xxHash::xxhash)
target_include_directories(troupe_run SYSTEM PRIVATE ${TROUPE_PROTOZERO_INCLUDE})
set_source_files_properties(log_line.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
