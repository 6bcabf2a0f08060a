troupe_layer(actors
  SOURCES actor_protocol.cpp cast.cpp evaluator_actor.cpp joining.cpp learner_actor.cpp
          link_actor.cpp member.cpp player_actor.cpp runtime.cpp scheduler.cpp supervisor.cpp
          training.cpp visit.cpp writer_actor.cpp
  USES troupe_cluster)
target_compile_options(troupe_actors PRIVATE $<$<CONFIG:Release>:-O1>) # CAF compiles slowly
target_link_libraries(troupe_actors PRIVATE CAF::core CAF::io Threads::Threads)
