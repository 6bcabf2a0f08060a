troupe_layer(optim COLD SOURCES optimizer.cpp USES troupe_nn)
