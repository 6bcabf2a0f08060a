# The native parts of the Python package. Like any user's program, they see only public headers.
add_executable(troupe-call native/call.cpp)
add_library(troupe_python MODULE native/policy.cpp)
foreach(target troupe-call troupe_python)
  target_link_libraries(${target} PRIVATE troupe_library nlohmann_json::nlohmann_json)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TROUPE_MODULE_DIR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TROUPE_MODULE_DIR}
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/..)
endforeach()
if(NOT SKBUILD)
  return()
endif()

install(TARGETS troupe-call troupe_python DESTINATION ${TROUPE_MODULE_DIR})

# The extra `cuda` puts NVIDIA's libraries in site-packages/nvidia.
if(TARGET troupe_cuda)
  set(nvidia $ORIGIN/../../../../nvidia)
  set_target_properties(troupe_cuda PROPERTIES INSTALL_RPATH "${nvidia}/cu13/lib;${nvidia}/cudnn/lib")
endif()

# With these, find_package(Troupe) works wherever the environment's bin folder is on the PATH.
foreach(name TroupeConfig.cmake TroupeConfigVersion.cmake)
  configure_file(forward.cmake.in ${name} @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${SKBUILD_DATA_DIR}/share/cmake/Troupe)
endforeach()

# The licences of what is compiled in, and of the libraries that `make wheel` bundles.
set(licences ${SKBUILD_METADATA_DIR}/licenses)
foreach(package libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev libcaf-dev libcli11-dev libeigen3-dev libfmt-dev libgif-dev libisal-dev
        libjs-chart.js libprotozero-dev libsimdjson-dev libssl-dev libxxhash-dev libzstd-dev
        nlohmann-json3-dev rapidjson-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright text)
  install(FILES ${text} DESTINATION ${licences} RENAME ${package}.txt OPTIONAL)
endforeach()
install(FILES /usr/share/common-licenses/Apache-2.0 /usr/share/common-licenses/MPL-2.0
        DESTINATION ${licences} OPTIONAL)
install(FILES NOTICE DESTINATION ${licences})
