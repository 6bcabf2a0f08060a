troupe_layer(cli COLD USES troupe_actors troupe_export troupe_sweep troupe_view)
target_link_libraries(troupe_cli PRIVATE CLI11::CLI11)
