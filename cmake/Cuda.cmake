# Sets TROUPE_CUDA_MISSING to the reason if the CUDA back end cannot be built.
set(TROUPE_CUDA_MISSING "")
if(NOT TROUPE_CUDA)
  set(TROUPE_CUDA_MISSING "TROUPE_CUDA is off")
  return()
endif()

find_package(CUDAToolkit 13 QUIET)
find_path(TROUPE_CUDNN_INCLUDE cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_ROOT}/include)
find_library(TROUPE_CUDNN_LIBRARY NAMES cudnn libcudnn.so.9
             HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDNN_ROOT}/lib)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublas)
  set(TROUPE_CUDA_MISSING "no CUDA toolkit of version 13 or later was found")
elseif(NOT TROUPE_CUDNN_INCLUDE OR NOT TROUPE_CUDNN_LIBRARY)
  set(TROUPE_CUDA_MISSING "cuDNN was not found (set CUDNN_ROOT to its folder)")
endif()
if(TROUPE_CUDA_MISSING)
  message(NOTICE "Building without the CUDA back end: ${TROUPE_CUDA_MISSING}")
  return()
endif()

add_library(troupe_cuda_headers INTERFACE)
target_include_directories(troupe_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS}
                           ${TROUPE_CUDNN_INCLUDE})

# A sanitized build has only the tests' emulated module: the driver does not work under ASan.
if(NOT TROUPE_SANITIZE)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "nvcc")
  # Not CMAKE_CUDA_ARCHITECTURES, which a project around this one may have left at its default.
  # sm_89 runs the code for sm_86, and cards that are not listed compile the PTX for sm_90.
  set(TROUPE_CUDA_ARCHITECTURES 75-real 80-real 86-real 90 100-real 120-real
      CACHE STRING "The GPUs to compile for")
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 20)
  if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION) # before CMake 3.25.2
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()
