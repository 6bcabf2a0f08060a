# Several learners need this module. A wheel cannot have it: it must link to the cluster's own MPI.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND OR SKBUILD)
  return()
endif()
add_library(troupe_mpi MODULE module.cpp)
target_link_libraries(troupe_mpi PRIVATE troupe_tensor MPI::MPI_CXX)
set_target_properties(troupe_mpi PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TROUPE_MODULE_DIR}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(troupe_modules troupe_mpi)
install(TARGETS troupe_mpi LIBRARY DESTINATION ${TROUPE_MODULE_DIR} COMPONENT mpi)
