troupe_layer(optim COLD SOURCES optimizer.cpp weight_average.cpp USES troupe_nn)
