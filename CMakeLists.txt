cmake_minimum_required(VERSION 3.25)
file(STRINGS kernels/base/include/troupe/version.h version REGEX "define TROUPE_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(Troupe VERSION ${version} LANGUAGES CXX
        DESCRIPTION "Actor-based reinforcement learning in C++")

option(TROUPE_TESTS "Build the tests and benchmarks" OFF)
option(TROUPE_CUDA "Build the CUDA back end if the toolkit and cuDNN are found" ON)
option(TROUPE_WERROR "Treat warnings as errors" OFF)
option(TROUPE_UNITY "Compile each target as one file, which cuts a cold build to a third" ON)
set(TROUPE_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address,undefined")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/Layers.cmake)

add_subdirectory(kernels)
add_subdirectory(framework)
add_subdirectory(agents)
add_subdirectory(envs)
add_subdirectory(framework/library)
add_subdirectory(python)
include(cmake/Package.cmake)

if(TROUPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
