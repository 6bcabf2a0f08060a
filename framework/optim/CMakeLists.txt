troupe_layer(optim COLD USES troupe_nn)
