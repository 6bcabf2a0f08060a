troupe_layer(trained COLD USES troupe_learning troupe_run)
