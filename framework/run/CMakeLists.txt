troupe_layer(run COLD
  SOURCES checkpoint_file.cpp event_file.cpp files.cpp learner_loop.cpp log_line.cpp predictor.cpp recorder.cpp
          replay_segments.cpp reports.cpp run_folder.cpp session.cpp trained_run.cpp
  USES troupe_agent)
target_link_libraries(troupe_run PRIVATE simdjson::simdjson xxHash::xxhash)
target_include_directories(troupe_run SYSTEM PRIVATE ${TROUPE_PROTOZERO_INCLUDE})
set_source_files_properties(log_line.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
