# One module for each instruction set. Linked together, their copies of inline functions would be
# merged, and a processor could end up in code that it cannot run.
function(troupe_cpu_module instruction_set)
  set(target troupe_cpu_${instruction_set})
  add_library(${target}_kernels OBJECT
    appliers.cpp binary.cpp convolution.cpp dense.cpp elementwise.cpp module.cpp
    moments.cpp movement.cpp narrow_dense.cpp pooling.cpp product.cpp sparse_product.cpp recurrent.cpp reductions.cpp sampling.cpp xnor.cpp)
  target_link_libraries(${target}_kernels PRIVATE troupe_tensor Eigen3::Eigen)
  target_compile_definitions(${target}_kernels PRIVATE EIGEN_FAST_MATH=0) # exact square roots
  target_compile_options(${target}_kernels PRIVATE ${ARGN} -fno-math-errno -ffp-contract=fast
                         $<$<CONFIG:Release>:-O3>)
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE ${target}_kernels troupe_tensor)
  target_link_options(${target} PRIVATE
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module.map)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TROUPE_MODULE_DIR})
  add_dependencies(troupe_modules ${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${TROUPE_MODULE_DIR})
endfunction()

troupe_cpu_module(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  troupe_cpu_module(avx2 -march=x86-64-v3)
  troupe_cpu_module(avx512 -march=x86-64-v4 -mprfchw)
endif()
