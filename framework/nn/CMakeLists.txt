troupe_layer(nn USES troupe_config troupe_graph)
target_link_libraries(troupe_nn PRIVATE Eigen3::Eigen)
