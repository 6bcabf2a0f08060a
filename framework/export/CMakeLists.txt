troupe_layer(export COLD USES troupe_run troupe_frozen)
target_include_directories(troupe_export SYSTEM PRIVATE ${TROUPE_PROTOZERO_INCLUDE})
