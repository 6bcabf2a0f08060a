troupe_layer(metrics USES troupe_env)
