troupe_layer(training COLD USES troupe_preflight troupe_trained)
