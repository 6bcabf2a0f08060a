troupe_layer(actors
  SOURCES actor_protocol.cpp evaluator_actor.cpp learner_actor.cpp member.cpp player_actor.cpp
          scheduler.cpp supervisor.cpp training.cpp writer_actor.cpp
  USES troupe_run)
target_compile_options(troupe_actors PRIVATE $<$<CONFIG:Release>:-O1>) # CAF compiles slowly
target_link_libraries(troupe_actors PRIVATE CAF::core Threads::Threads)
