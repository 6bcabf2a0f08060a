troupe_layer(agent USES troupe_metrics troupe_optim troupe_replay)
