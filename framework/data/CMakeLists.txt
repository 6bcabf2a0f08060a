troupe_layer(data USES troupe_env troupe_nn)
add_subdirectory(replay)
add_subdirectory(records)
