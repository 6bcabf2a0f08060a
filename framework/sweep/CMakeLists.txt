troupe_layer(sweep COLD USES troupe_training troupe_preflight troupe_run)
