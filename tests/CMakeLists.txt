enable_language(C)
find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
troupe_import(RapidCheck::rapidcheck rapidcheck.h rapidcheck)

add_compile_options(-O0) # the time goes into compiling tests, not into running them
add_compile_definitions(TROUPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(troupe_test_envs STATIC support/test_envs.cpp ../docs/examples/my_env/my_env.cpp)
target_include_directories(troupe_test_envs PUBLIC .)
target_link_libraries(troupe_test_envs PUBLIC troupe_agents troupe_envs PRIVATE troupe_tensor)

add_library(troupe_test_support STATIC
  support/graphs.cpp support/op_cases.cpp support/process.cpp support/rig.cpp support/units.cpp
  support/vectors.cpp)
target_link_libraries(troupe_test_support PUBLIC troupe_test_envs troupe_training)
add_dependencies(troupe_test_support troupe_modules)

add_library(troupe_wire_reader STATIC support/wire_reader.cpp)
target_include_directories(troupe_wire_reader PUBLIC .)
target_link_libraries(troupe_wire_reader PUBLIC troupe_bridge)

# The real command line, with environments that misbehave on request.
add_executable(troupe_with_test_envs support/main_with_test_envs.cpp)
target_link_libraries(troupe_with_test_envs PRIVATE troupe_test_envs troupe_cli)

function(troupe_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE troupe_test_support GTest::gtest_main GTest::gmock)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 1500)
endfunction()

troupe_tests(maths_tests
  kernels/binary_test.cpp kernels/op_cases_test.cpp kernels/registry_test.cpp
  framework/graph/graph_test.cpp
  framework/nn/nn_test.cpp framework/optim/optimizer_test.cpp
  framework/optim/weight_average_test.cpp framework/data/returns_test.cpp
  agents/reference_test.cpp agents/methods_reference_test.cpp agents/toolkit_test.cpp
  agents/value_rules_test.cpp framework/inference/policy_test.cpp
  support/allocations.cpp)
target_link_libraries(maths_tests PRIVATE troupe_policy troupe_frozen)

troupe_tests(framework_tests
  framework/config/config_test.cpp framework/env/env_runner_test.cpp envs/envs_test.cpp
  framework/env/image_layout_test.cpp
  framework/acting/acting_test.cpp framework/learning/credits_test.cpp
  framework/learning/learning_test.cpp framework/run/checkpoint_test.cpp framework/run/stored_config_test.cpp
  framework/data/records/records_test.cpp framework/data/replay/replay_buffer_test.cpp framework/run/fuzz_test.cpp
  framework/system/machine_test.cpp framework/acting/recovery_test.cpp framework/bridge/wire_test.cpp
  framework/training/advice/bottleneck_test.cpp
  framework/cluster/packets_test.cpp agents/pathnet_test.cpp envs/navigation_test.cpp
  envs/questions_test.cpp agents/himn_test.cpp
  agents/units_test.cpp framework/learning/resident_test.cpp
  framework/data/replay/hindsight_test.cpp framework/acting/games_test.cpp framework/learning/self_play_test.cpp)
target_link_libraries(framework_tests PRIVATE
  troupe_cluster troupe_wire_reader RapidCheck::rapidcheck xxHash::xxhash)

# Free of CAF, whose Debian build ThreadSanitizer cannot see into.
troupe_tests(thread_tests
  framework/learning/threads_test.cpp framework/data/records/shuffle_queue_test.cpp
  framework/data/records/step_pipeline_test.cpp framework/bridge/channel_test.cpp
  framework/graph/compile/tiling_test.cpp framework/learning/peers_test.cpp
  kernels/spinning_test.cpp)

troupe_tests(process_tests
  framework/cli/commands_test.cpp framework/training/resume_test.cpp
  framework/actors/supervision_test.cpp agents/must_learn_test.cpp kernels/modules_test.cpp
  framework/cli/record_test.cpp framework/training/replay_runs_test.cpp)
add_dependencies(process_tests troupe troupe_with_test_envs)

add_subdirectory(plugins)
troupe_tests(plugin_tests
  framework/experiment/plugins_test.cpp framework/bridge/processes_test.cpp framework/library/run_test.cpp)
target_link_libraries(plugin_tests PRIVATE troupe_entry)
add_dependencies(plugin_tests troupe test_plugins)

add_executable(op_benchmarks bench/op_benchmarks.cpp)
target_link_libraries(op_benchmarks PRIVATE troupe_gpu_test_support benchmark::benchmark)

foreach(name learner_benchmark pipeline_benchmark)
  add_executable(${name} bench/${name}.cpp)
  target_link_libraries(${name} PRIVATE troupe_test_support)
endforeach()

add_executable(policy_benchmark bench/policy_benchmark.cpp)
target_compile_options(policy_benchmark PRIVATE -O2)
target_link_libraries(policy_benchmark PRIVATE troupe_policy benchmark::benchmark)

add_library(wire_fuzzer_entry OBJECT fuzz/wire_fuzzer.cpp) # always built, so that it stays sound
target_link_libraries(wire_fuzzer_entry PRIVATE troupe_wire_reader)
if(TROUPE_SANITIZE MATCHES fuzzer)
  add_executable(wire_fuzzer)
  target_link_libraries(wire_fuzzer PRIVATE wire_fuzzer_entry troupe_wire_reader -fsanitize=fuzzer)
endif()

add_subdirectory(cuda)
