troupe_layer(replay USES troupe_data)
