troupe_layer(cli COLD
  SOURCES check.cpp cli.cpp eval.cpp list.cpp predict.cpp progress_display.cpp record.cpp
          signals.cpp train.cpp
  USES troupe_actors)
target_link_libraries(troupe_cli PRIVATE CLI11::CLI11)
target_compile_definitions(troupe_cli PRIVATE TROUPE_VERSION="${PROJECT_VERSION}")

add_executable(troupe main.cpp)
target_link_libraries(troupe PRIVATE troupe_agents troupe_envs troupe_cli)
add_dependencies(troupe troupe_modules)
install(TARGETS troupe)
