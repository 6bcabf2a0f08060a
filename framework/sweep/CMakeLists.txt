troupe_layer(sweep COLD USES troupe_run)
