add_library(troupe_gpu_test_support STATIC parity.cpp)
target_link_libraries(troupe_gpu_test_support PUBLIC troupe_test_support)

# On the machine's own GPU, if it has one.
troupe_tests(gpu_tests agents_test.cpp device_test.cpp ops_test.cpp training_test.cpp)
target_link_libraries(gpu_tests PRIVATE troupe_gpu_test_support)
add_dependencies(gpu_tests troupe_with_test_envs)
set_tests_properties(gpu_tests PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")

if(TROUPE_CUDA_MISSING)
  add_test(NAME emulated_gpu_tests COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: ${TROUPE_CUDA_MISSING}")
  set_tests_properties(emulated_gpu_tests PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
  return()
endif()

# A second tree of executables and modules, in which the CUDA module and the driver are emulated.
# Nothing selects them but their place, and nothing of it is installed.
set(emulated ${PROJECT_BINARY_DIR}/emulated)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)

add_library(cuda_emulator SHARED
  emulator/blocks.cpp emulator/cublas.cpp emulator/cudnn.cpp emulator/device.cpp emulator/memory.cpp
  emulator/streams.cpp emulator/tensor_cores.cpp)
target_include_directories(cuda_emulator PUBLIC emulator/include)
target_link_libraries(cuda_emulator PUBLIC troupe_cuda_headers ${TROUPE_CUDNN_LIBRARY}
                      PRIVATE Boost::context)
target_compile_options(cuda_emulator PRIVATE -O2)
set_target_properties(cuda_emulator PROPERTIES CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${emulated}/lib)

add_library(emulated_driver SHARED emulator/driver.cpp)
set_target_properties(emulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${emulated}/lib)

add_library(troupe_cuda_emulated MODULE emulated_kernels.cpp)
target_link_libraries(troupe_cuda_emulated PRIVATE cuda_emulator troupe_cuda_host)
target_compile_options(troupe_cuda_emulated PRIVATE -O1 -Wno-unknown-pragmas)
set_target_properties(troupe_cuda_emulated PROPERTIES OUTPUT_NAME troupe_cuda
                      LIBRARY_OUTPUT_DIRECTORY ${emulated}/${TROUPE_MODULE_DIR})

add_library(emulated_nccl SHARED emulator/nccl.cpp)
target_link_libraries(emulated_nccl PRIVATE cuda_emulator)
set_target_properties(emulated_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2
                      LIBRARY_OUTPUT_DIRECTORY ${emulated}/lib)

add_library(troupe_resident_emulated MODULE emulated_resident.cpp)
target_include_directories(troupe_resident_emulated PRIVATE ${PROJECT_SOURCE_DIR}/envs)
target_link_libraries(troupe_resident_emulated PRIVATE cuda_emulator troupe_public)
target_compile_definitions(troupe_resident_emulated PRIVATE TROUPE_EMULATED_GPU)
set_target_properties(troupe_resident_emulated PROPERTIES OUTPUT_NAME troupe_resident
                      LIBRARY_OUTPUT_DIRECTORY ${emulated}/${TROUPE_MODULE_DIR})

get_directory_property(cpu_modules DIRECTORY ${PROJECT_SOURCE_DIR}/kernels/cpu BUILDSYSTEM_TARGETS)
list(FILTER cpu_modules EXCLUDE REGEX _kernels$)
if(TARGET troupe_mpi)
  list(APPEND cpu_modules troupe_mpi)
endif()
list(TRANSFORM cpu_modules REPLACE ".+" "$<TARGET_FILE:\\0>")
add_custom_target(emulated_tree ALL
  COMMAND ${CMAKE_COMMAND} -E make_directory ${emulated}/bin
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:gpu_tests>
          $<TARGET_FILE:troupe_with_test_envs> ${emulated}/bin
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${cpu_modules} ${emulated}/${TROUPE_MODULE_DIR})
add_dependencies(emulated_tree emulated_driver emulated_nccl troupe_cuda_emulated
                 troupe_resident_emulated)
add_test(NAME emulated_gpu_tests COMMAND ${emulated}/bin/gpu_tests --gtest_brief=1)

troupe_tests(emulator_tests choice_test.cpp emulator_test.cpp step_test.cpp)
target_link_libraries(emulator_tests PRIVATE troupe_gpu_test_support cuda_emulator)
set_target_properties(emulator_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${emulated}/bin)
add_dependencies(emulator_tests emulated_tree)

set_tests_properties(emulated_gpu_tests emulator_tests PROPERTIES
  ENVIRONMENT "LD_LIBRARY_PATH=${emulated}/lib;CUDA_VISIBLE_DEVICES=0"
  FAIL_REGULAR_EXPRESSION "SKIPPED" TIMEOUT 1500)
