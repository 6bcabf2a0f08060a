cmake_minimum_required(VERSION 3.25)
project(my_resident CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Troupe REQUIRED)
add_library(plugin MODULE my_resident.cpp)
set_target_properties(plugin PROPERTIES OUTPUT_NAME my_resident)
target_link_libraries(plugin PRIVATE Troupe::troupe)

# With nvcc, the same source also gives the kernel. Without it, the plug-in runs on the CPU alone.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  # The driver compiles this for the card at hand.
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual CACHE STRING "The GPUs to compile for")
  enable_language(CUDA)
  set_source_files_properties(my_resident.cpp PROPERTIES LANGUAGE CUDA)
  set_target_properties(plugin PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  # A call of a function that lacks TROUPE_HOST_DEVICE must be an error, even from Troupe's headers.
  set_target_properties(plugin PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
  target_compile_options(plugin PRIVATE -std=c++20 --expt-relaxed-constexpr
                         -Werror=cross-execution-space-call)
else()
  message(STATUS "No nvcc was found, so my_resident will have no kernel for a GPU. "
                 "To name one, pass -DCMAKE_CUDA_COMPILER=/usr/local/cuda/bin/nvcc")
endif()
