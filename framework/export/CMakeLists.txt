troupe_layer(export COLD USES troupe_trained troupe_frozen)
target_include_directories(troupe_export SYSTEM PRIVATE ${TROUPE_PROTOZERO_INCLUDE})
