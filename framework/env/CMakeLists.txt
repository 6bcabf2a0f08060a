troupe_layer(env SOURCES env_check.cpp env_runner.cpp env_setup.cpp environment.cpp space.cpp USES troupe_optim)
target_compile_options(troupe_env PRIVATE $<$<CONFIG:Release>:-O3>) # vectorises the loops over pixels
