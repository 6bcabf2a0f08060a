cmake_minimum_required(VERSION 3.16)
project(own_main CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Troupe REQUIRED)
add_executable(own_main own_main.cpp)
target_link_libraries(own_main PRIVATE Troupe::troupe)
