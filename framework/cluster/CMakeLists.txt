troupe_layer(cluster USES troupe_preflight troupe_run)
target_link_libraries(troupe_cluster PRIVATE
  Boost::headers OpenSSL::SSL Threads::Threads xxHash::xxhash Zstd::zstd)
target_compile_options(troupe_cluster PRIVATE $<$<CONFIG:Release>:-Og>) # Asio compiles slowly
set_source_files_properties(delivery_codec.cpp snapshot_codec.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_UNITY_BUILD_INCLUSION ON)
if(TROUPE_SANITIZE MATCHES thread AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(troupe_cluster PRIVATE -Wno-tsan)
endif()
