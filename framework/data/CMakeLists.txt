troupe_layer(data
  SOURCES byte_source.cpp example.cpp moments.cpp record_log.cpp recorded_steps.cpp
          replay_buffer.cpp replay_settings.cpp returns.cpp rollout.cpp shuffle_queue.cpp
          step_pipeline.cpp tfrecord.cpp wildcards.cpp
  USES troupe_env Threads::Threads)
target_include_directories(troupe_data SYSTEM PRIVATE ${TROUPE_PROTOZERO_INCLUDE})
target_link_libraries(troupe_data PRIVATE ISAL::isal ZLIB::ZLIB)
