troupe_layer(nn
  SOURCES distributions.cpp initializers.cpp layers.cpp named_tensors.cpp network.cpp
          network_layers.cpp snapshot.cpp variable_store.cpp
  USES troupe_graph)
target_link_libraries(troupe_nn PRIVATE Eigen3::Eigen)
