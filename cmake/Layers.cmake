# Collects every public header folder. Agents and environments link this and nothing else.
add_library(troupe_public INTERFACE)

# troupe_layer(NAME SOURCES ... USES ...) makes the library troupe_NAME from the current folder.
# A layer sees the headers of the layers that it uses and no others, which keeps dependencies one-way.
# COLD marks one that training steps spend next to no time in; it is optimised less, to compile faster.
function(troupe_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "COLD" "" "SOURCES;USES")
  add_library(troupe_${name} STATIC ${layer_SOURCES})
  target_include_directories(troupe_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(troupe_${name} PUBLIC ${layer_USES})
  if(layer_COLD)
    target_compile_options(troupe_${name} PRIVATE $<$<CONFIG:Release>:-Og>)
  endif()
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(troupe_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(troupe_public INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
    install(DIRECTORY include/troupe DESTINATION include)
  endif()
endfunction()
