add_library(troupe_envs STATIC
  builtin_envs.cpp drawing.cpp
  classic_control/acrobot.cpp classic_control/cartpole.cpp classic_control/mountain_car.cpp
  classic_control/pendulum.cpp
  games/in_a_row.cpp games/paddle_match.cpp games/spread.cpp
  navigation/course.cpp navigation/navigation.cpp navigation/room.cpp navigation/scene_file.cpp
  pixel_games/brick_breaker.cpp pixel_games/canvas.cpp pixel_games/paddle_duel.cpp
  puzzles/best_coin.cpp puzzles/cue_corridor.cpp puzzles/pick_order.cpp puzzles/reach.cpp
  questions/kitchen.cpp questions/navigator.cpp questions/picture.cpp questions/predictor.cpp
  questions/question.cpp questions/questions.cpp questions/search.cpp questions/semantic_map.cpp
  questions/waypoints.cpp)
target_include_directories(troupe_envs PUBLIC .)
target_link_libraries(troupe_envs PUBLIC troupe_public PRIVATE troupe_policy $<LINK_ONLY:troupe_agent>)

if(TARGET troupe_cuda)
  add_library(troupe_resident MODULE resident_kernels.cu)
  target_include_directories(troupe_resident PRIVATE .)
  target_link_libraries(troupe_resident PRIVATE troupe_public)
  target_compile_options(troupe_resident PRIVATE --expt-relaxed-constexpr
                         $<$<BOOL:${TROUPE_WERROR}>:--Werror=all-warnings>)
  set_target_properties(troupe_resident PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TROUPE_MODULE_DIR}
    CUDA_ARCHITECTURES "${TROUPE_CUDA_ARCHITECTURES}")
  add_dependencies(troupe_modules troupe_resident)
  install(TARGETS troupe_resident LIBRARY DESTINATION ${TROUPE_MODULE_DIR} COMPONENT cuda)
endif()

# A module of its own, so that nothing else needs HDF5, or takes the time to load it.
find_path(TROUPE_HDF5_INCLUDE hdf5.h PATH_SUFFIXES hdf5/serial)
find_library(TROUPE_HDF5_LIBRARY NAMES hdf5_serial hdf5)
if(TROUPE_HDF5_INCLUDE AND TROUPE_HDF5_LIBRARY)
  add_library(troupe_hdf5_file OBJECT navigation/hdf5_file.cpp)
  target_include_directories(troupe_hdf5_file PUBLIC .)
  target_include_directories(troupe_hdf5_file SYSTEM PRIVATE ${TROUPE_HDF5_INCLUDE})
  target_link_libraries(troupe_hdf5_file PUBLIC troupe_public ${TROUPE_HDF5_LIBRARY})
  add_library(troupe_hdf5 MODULE)
  target_link_libraries(troupe_hdf5 PRIVATE troupe_hdf5_file)
  set_target_properties(troupe_hdf5 PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TROUPE_MODULE_DIR})

  add_executable(troupe-rooms navigation/room.cpp navigation/write_rooms.cpp)
  target_link_libraries(troupe-rooms PRIVATE troupe_hdf5_file CLI11::CLI11 $<LINK_ONLY:troupe_tensor>)
  target_compile_options(troupe-rooms PRIVATE $<$<CONFIG:Release>:-Og>)

  add_dependencies(troupe_modules troupe_hdf5 troupe-rooms)
  install(TARGETS troupe_hdf5 LIBRARY DESTINATION ${TROUPE_MODULE_DIR} COMPONENT hdf5)
  install(TARGETS troupe-rooms DESTINATION bin COMPONENT hdf5)
endif()
