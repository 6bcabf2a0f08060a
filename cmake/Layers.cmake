# Collects every public header folder. Agents and environments link this and nothing else.
add_library(troupe_public INTERFACE)
target_compile_features(troupe_public INTERFACE cxx_std_20)

# Installs a file or a folder as `place`, and links it there in the build tree, which thereby serves
# as an installed one.
function(troupe_ship source place)
  get_filename_component(source ${source} ABSOLUTE)
  get_filename_component(folder ${place} DIRECTORY)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/${place} SYMBOLIC)
  if(IS_DIRECTORY ${source})
    install(DIRECTORY ${source}/ DESTINATION ${place}
            PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE PATTERN runs EXCLUDE)
  else()
    install(FILES ${source} DESTINATION ${folder})
  endif()
endfunction()

# troupe_layer(NAME USES ...) makes the library troupe_NAME from the current folder's sources, or from SOURCES.
# FOLDERS names inner folders that belong to it.
# A layer sees the headers of the layers that it uses and no others, which keeps dependencies one-way.
# COLD marks one that training steps spend next to no time in; it is optimised less, to compile faster.
function(troupe_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "COLD" "" "SOURCES;FOLDERS;USES")
  if(NOT layer_SOURCES)
    list(TRANSFORM layer_FOLDERS APPEND /*.cpp OUTPUT_VARIABLE inner)
    file(GLOB layer_SOURCES CONFIGURE_DEPENDS *.cpp ${inner})
  endif()
  add_library(troupe_${name} STATIC ${layer_SOURCES})
  target_include_directories(troupe_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${layer_FOLDERS})
  target_link_libraries(troupe_${name} PUBLIC ${layer_USES})
  set_property(GLOBAL APPEND PROPERTY TROUPE_LAYERS troupe_${name})
  if(layer_COLD)
    target_compile_options(troupe_${name} PRIVATE $<$<CONFIG:Release>:-Og>)
  endif()
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(troupe_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(troupe_public INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
    file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/troupe/*.h)
    foreach(header ${headers})
      troupe_ship(${header} ${header})
    endforeach()
  endif()
endfunction()
