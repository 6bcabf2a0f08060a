troupe_layer(config COLD USES troupe_kernels nlohmann_json::nlohmann_json)
target_include_directories(troupe_config SYSTEM PRIVATE ${TROUPE_RAPIDJSON_INCLUDE})
