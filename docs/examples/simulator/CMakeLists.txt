cmake_minimum_required(VERSION 3.16)
project(simulator C)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Troupe REQUIRED)
add_executable(simulator simulator.c)
target_link_libraries(simulator PRIVATE Troupe::headers)
