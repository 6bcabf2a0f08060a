troupe_layer(frozen COLD SOURCES frozen_policy.cpp USES troupe_tensor)
target_link_libraries(troupe_frozen PRIVATE Boost::headers)

# The inference library stands alone, so it has its own copy of the ops' definitions, with fmt
# compiled in, and the kernels that every processor can run.
set(kernels ${PROJECT_SOURCE_DIR}/kernels)
set(ops ${PROJECT_SOURCE_DIR}/framework/graph/ops)
file(GLOB definitions CONFIGURE_DEPENDS ${ops}/*.cpp)
add_library(troupe_policy_ops OBJECT
  ${kernels}/op_registry.cpp ${kernels}/signature.cpp ${kernels}/base/text.cpp ${definitions})
target_include_directories(troupe_policy_ops PUBLIC ${ops} ${ops}/include)
target_link_libraries(troupe_policy_ops PUBLIC troupe_tensor PRIVATE fmt::fmt-header-only)
target_compile_options(troupe_policy_ops PRIVATE -ffunction-sections $<$<CONFIG:Release>:-Og>)

add_library(troupe_policy SHARED c_interface.cpp frozen_graph.cpp)
target_include_directories(troupe_policy INTERFACE include)
target_link_libraries(troupe_policy PRIVATE troupe_policy_ops troupe_cpu_baseline_kernels troupe_frozen)
target_link_options(troupe_policy PRIVATE LINKER:--gc-sections LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(troupe_policy PROPERTIES
  SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS troupe_policy DESTINATION lib)
add_library(Troupe::policy ALIAS troupe_policy)
