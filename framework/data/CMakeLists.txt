troupe_layer(data SOURCES moments.cpp returns.cpp rollout.cpp USES troupe_env)
