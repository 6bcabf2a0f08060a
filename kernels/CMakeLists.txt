# The part that the kernel modules link too.
troupe_layer(tensor SOURCES attributes.cpp tensor.cpp)

troupe_layer(kernels
  SOURCES cpu/cpu_device.cpp cpu/crew.cpp cpu/instruction_set.cpp devices.cpp modules.cpp op_registry.cpp
          signature.cpp spelling.cpp
  USES troupe_tensor fmt::fmt ${CMAKE_DL_LIBS})
target_compile_definitions(troupe_kernels PRIVATE TROUPE_MODULE_DIR="${TROUPE_MODULE_DIR}")

add_custom_target(troupe_modules)
add_subdirectory(cpu)
if(NOT TROUPE_CUDA_MISSING)
  add_subdirectory(cuda)
endif()
