troupe_layer(records USES troupe_data Threads::Threads)
target_include_directories(troupe_records SYSTEM PRIVATE ${TROUPE_PROTOZERO_INCLUDE})
target_link_libraries(troupe_records PRIVATE ISAL::isal ZLIB::ZLIB)
