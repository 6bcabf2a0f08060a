add_subdirectory(base)

# The part that the kernel modules link too. They take only headers from base/.
troupe_layer(tensor SOURCES attributes.cpp tensor.cpp)
target_include_directories(troupe_tensor PUBLIC base base/include math)

troupe_layer(kernels
  SOURCES cpu/cpu_device.cpp cpu/instruction_set.cpp cpu/thread_team.cpp devices.cpp
          learner_group.cpp op_registry.cpp signature.cpp
  USES troupe_base troupe_tensor)

# A plug-in that nvcc compiles needs this header, whether or not Troupe itself has CUDA.
target_include_directories(troupe_tensor PUBLIC cuda/include)
target_include_directories(troupe_public INTERFACE cuda/include)
troupe_ship(cuda/include/troupe/gpu_threads.h include/troupe/gpu_threads.h)

add_custom_target(troupe_modules)
add_subdirectory(mpi)
add_subdirectory(cpu)
if(NOT TROUPE_CUDA_MISSING)
  add_subdirectory(cuda)
endif()
