troupe_layer(bridge USES troupe_env)
target_compile_options(troupe_bridge PRIVATE $<$<CONFIG:Release>:-O1>) # Asio compiles slowly
target_link_libraries(troupe_bridge PRIVATE Boost::headers Threads::Threads)
if(TROUPE_SANITIZE MATCHES thread AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(troupe_bridge PRIVATE -Wno-tsan) # Asio has fences, which it cannot follow
endif()
