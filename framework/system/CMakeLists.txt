troupe_layer(system COLD USES troupe_base)
