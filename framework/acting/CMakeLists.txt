troupe_layer(acting FOLDERS games USES troupe_experiment)
