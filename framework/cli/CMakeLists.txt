troupe_layer(cli COLD
  SOURCES check.cpp cli.cpp eval.cpp list.cpp new.cpp predict.cpp progress_display.cpp record.cpp
          signals.cpp train.cpp work.cpp
  USES troupe_actors)
target_link_libraries(troupe_cli PRIVATE CLI11::CLI11)
