troupe_layer(training COLD FOLDERS advice USES troupe_preflight troupe_trained)
