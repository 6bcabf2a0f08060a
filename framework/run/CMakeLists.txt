troupe_layer(run COLD
  SOURCES best_choice.cpp checkpoint_file.cpp checkpoint_keeper.cpp diagnosis.cpp
          event_file.cpp files.cpp learner_loop.cpp log_line.cpp predictor.cpp provenance.cpp
          recorder.cpp replay_segments.cpp reports.cpp resuming.cpp run_folder.cpp run_logs.cpp
          run_writer.cpp session.cpp stored_config.cpp trained_run.cpp trust.cpp
  USES troupe_agent)
target_link_libraries(troupe_run PRIVATE simdjson::simdjson xxHash::xxhash)
target_include_directories(troupe_run SYSTEM PRIVATE ${TROUPE_PROTOZERO_INCLUDE})
set_source_files_properties(log_line.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
