troupe_layer(cli COLD
  SOURCES certs.cpp check.cpp cli.cpp console.cpp eval.cpp export.cpp flags.cpp join.cpp list.cpp
          new.cpp plot.cpp predict.cpp printing.cpp progress_display.cpp record.cpp render.cpp schema.cpp
          signals.cpp sweep.cpp train.cpp watch.cpp watchdog.cpp work.cpp
  USES troupe_actors troupe_export troupe_sweep troupe_view)
target_link_libraries(troupe_cli PRIVATE CLI11::CLI11)
