troupe_layer(sweep COLD USES troupe_preflight troupe_run)
