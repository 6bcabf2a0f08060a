troupe_layer(actors USES troupe_cluster troupe_training)
target_compile_options(troupe_actors PRIVATE $<$<CONFIG:Release>:-O1>) # CAF compiles slowly
target_link_libraries(troupe_actors PRIVATE CAF::core CAF::io Threads::Threads)
