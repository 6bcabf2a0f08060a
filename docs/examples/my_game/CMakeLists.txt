cmake_minimum_required(VERSION 3.16)
project(my_game C CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Troupe REQUIRED)
add_library(plugin MODULE my_game.cpp)
set_target_properties(plugin PROPERTIES OUTPUT_NAME my_game)
target_link_libraries(plugin PRIVATE Troupe::troupe)

add_executable(opponent opponent.c)
target_link_libraries(opponent PRIVATE Troupe::policy)
