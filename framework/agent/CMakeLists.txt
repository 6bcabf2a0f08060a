troupe_layer(agent FOLDERS normalization plans USES troupe_metrics troupe_optim troupe_replay)
