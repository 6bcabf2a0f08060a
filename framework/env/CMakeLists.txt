troupe_layer(env USES troupe_config troupe_system)
target_compile_options(troupe_env PRIVATE $<$<CONFIG:Release>:-O3>) # vectorises the loops over pixels
# Apart, so that the JSON library is not compiled at that level.
set_source_files_properties(c_environment.cpp image_layout.cpp spec_json.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
