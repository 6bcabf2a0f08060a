cmake_minimum_required(VERSION 3.16)
project(embedded_policy C)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Troupe REQUIRED)
add_executable(embedded_policy embedded_policy.c)
target_link_libraries(embedded_policy PRIVATE Troupe::policy m)
