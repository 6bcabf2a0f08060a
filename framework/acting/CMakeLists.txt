troupe_layer(acting USES troupe_experiment)
