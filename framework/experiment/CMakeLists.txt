troupe_layer(experiment COLD USES troupe_agent troupe_bridge troupe_records)
