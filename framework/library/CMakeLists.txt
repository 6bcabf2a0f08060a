troupe_layer(entry COLD SOURCES run.cpp stored_run.cpp USES troupe_cli troupe_agents troupe_envs)

# Every layer, whole, since a plug-in may call what Troupe itself never does.
get_property(layers GLOBAL PROPERTY TROUPE_LAYERS)
list(APPEND layers troupe_agents troupe_envs)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(troupe_library SHARED ${objects})
target_link_libraries(troupe_library PRIVATE troupe_entry INTERFACE troupe_public)
target_link_options(troupe_library PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(troupe_library PROPERTIES
  OUTPUT_NAME troupe SOVERSION ${PROJECT_VERSION} LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(troupe_library troupe_modules)

add_executable(troupe main.cpp)
target_link_libraries(troupe PRIVATE troupe_library)
# With a search path of its own for the build tree, CMake would end that in an empty entry, which
# stands for the working folder.
set_target_properties(troupe troupe_library PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(troupe PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(troupe_library PROPERTIES INSTALL_RPATH $ORIGIN)

install(TARGETS troupe DESTINATION bin)
install(TARGETS troupe_library DESTINATION lib)

# The same names as the installed package has, for FetchContent and add_subdirectory.
add_library(Troupe::troupe ALIAS troupe_library)
add_library(Troupe::headers ALIAS troupe_public)
add_executable(Troupe::command ALIAS troupe)
add_library(troupe_with_caf INTERFACE)
target_link_libraries(troupe_with_caf INTERFACE troupe_library CAF::core)
add_library(Troupe::actors ALIAS troupe_with_caf)
