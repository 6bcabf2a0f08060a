# The host side is plain C++, and the tests link it to their emulator too.
add_library(troupe_cuda_host OBJECT
  capture.cpp communicator.cpp context.cpp cuda_device.cpp cudnn_calls.cpp kernel_table.cpp
  kernels_binary.cpp kernels_collectives.cpp
  kernels_elementwise.cpp kernels_images.cpp kernels_movement.cpp kernels_products.cpp
  kernels_reductions.cpp mirror.cpp module.cpp status.cpp transfers.cpp)
target_link_libraries(troupe_cuda_host PUBLIC troupe_tensor troupe_cuda_headers)
target_link_options(troupe_cuda_host INTERFACE LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module.map)
if(TROUPE_SANITIZE)
  return()
endif()

add_library(troupe_cuda MODULE narrow_convolution.cu fused_steps.cu)
target_link_libraries(troupe_cuda PRIVATE troupe_cuda_host CUDA::cublas ${TROUPE_CUDNN_LIBRARY})
# Relaxed constexpr lets kernels call the maths that they share with the CPU, which flushes too.
target_compile_options(troupe_cuda PRIVATE --expt-relaxed-constexpr --ftz=true
                       -Xptxas=--warn-on-spills
                       $<$<BOOL:${TROUPE_WERROR}>:--Werror=all-warnings -Xptxas=--warning-as-error>)
set_target_properties(troupe_cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TROUPE_MODULE_DIR}
  CUDA_ARCHITECTURES "${TROUPE_CUDA_ARCHITECTURES}"
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(troupe_modules troupe_cuda)
install(TARGETS troupe_cuda LIBRARY DESTINATION ${TROUPE_MODULE_DIR} COMPONENT cuda)
