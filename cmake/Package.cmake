# What is installed beside the code: data, the package for find_package(Troupe), and the .deb.
troupe_ship(experiments share/troupe/experiments)
troupe_ship(docs/examples share/troupe/examples)
troupe_ship(envs/gymnasium share/troupe/python)
troupe_ship(LICENSE share/doc/troupe/LICENSE)

include(CMakePackageConfigHelpers)
set(package ${PROJECT_BINARY_DIR}/lib/cmake/Troupe)
configure_file(cmake/TroupeConfig.cmake.in ${package}/TroupeConfig.cmake @ONLY)
write_basic_package_version_file(${package}/TroupeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${package} DESTINATION lib/cmake)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# The CUDA module is a package of its own, since NVIDIA's libraries may come from anywhere.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME troupe)
set(CPACK_PACKAGE_CONTACT "The Troupe authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Trains agents from JSON experiments, and takes environments, agents and ops as plug-ins.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME troupe)
set(CPACK_DEBIAN_MAIN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS "cmake, g++, libcaf-dev, python3")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "troupe (= ${PROJECT_VERSION})")
set(CPACK_COMPONENT_CUDA_DESCRIPTION
    "The CUDA back end. It needs NVIDIA's driver, and cuBLAS and cuDNN 9 for CUDA 13.")
set(CPACK_DEBIAN_HDF5_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_HDF5_PACKAGE_DEPENDS "troupe (= ${PROJECT_VERSION})")
set(CPACK_COMPONENT_HDF5_DESCRIPTION "Reads and writes the scenes of Navigation-v0 as HDF5 files.")
set(CPACK_DEBIAN_MPI_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "troupe (= ${PROJECT_VERSION})")
set(CPACK_COMPONENT_MPI_DESCRIPTION "Lets several learners share a run, through MPI.")
include(CPack)
