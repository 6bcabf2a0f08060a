troupe_layer(config COLD
  SOURCES config_file.cpp config_reader.cpp config_changes.cpp json.cpp option_reading.cpp option_schema.cpp special_options.cpp options.cpp
          schedule.cpp
  USES troupe_kernels nlohmann_json::nlohmann_json)
target_include_directories(troupe_config SYSTEM PRIVATE ${TROUPE_RAPIDJSON_INCLUDE})
