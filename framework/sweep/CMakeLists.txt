troupe_layer(sweep COLD
  SOURCES child_process.cpp ranking.cpp sweep_file.cpp sweep_folder.cpp sweep_runner.cpp
  USES troupe_run)
