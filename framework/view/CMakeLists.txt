troupe_layer(view COLD USES troupe_trained)
target_link_libraries(troupe_view PRIVATE Boost::headers GIF::GIF OpenSSL::Crypto Threads::Threads)
set_source_files_properties(gif_writer.cpp log_tail.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(http_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(TROUPE_SANITIZE MATCHES thread AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(troupe_view PRIVATE -Wno-tsan)
endif()

# The page's files become string literals.
file(GLOB web_files CONFIGURE_DEPENDS web/*)
list(APPEND web_files ${TROUPE_CHART_JS})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_files})
set(entries "")
foreach(file ${web_files})
  get_filename_component(name ${file} NAME)
  file(READ ${file} content)
  string(APPEND entries "{\"${name}\", R\"troupe_web(${content})troupe_web\"},\n")
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/web_files.new "${entries}")
file(COPY_FILE ${CMAKE_CURRENT_BINARY_DIR}/web_files.new ${CMAKE_CURRENT_BINARY_DIR}/web_files.inc
     ONLY_IF_DIFFERENT)
set_source_files_properties(web_files.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR} SKIP_UNITY_BUILD_INCLUSION ON)
