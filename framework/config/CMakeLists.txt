troupe_layer(config COLD
  SOURCES config_file.cpp config_reader.cpp encoding.cpp json.cpp option_reading.cpp option_schema.cpp special_options.cpp options.cpp
          schedule.cpp
  USES troupe_kernels nlohmann_json::nlohmann_json)
