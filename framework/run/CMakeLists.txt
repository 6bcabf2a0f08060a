troupe_layer(run COLD
  SOURCES checkpoint_file.cpp files.cpp learner_loop.cpp predictor.cpp recorder.cpp
          replay_segments.cpp reports.cpp run_folder.cpp session.cpp trained_run.cpp
  USES troupe_agent)
target_link_libraries(troupe_run PRIVATE xxHash::xxhash)
