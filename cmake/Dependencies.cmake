find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(GIF 5 REQUIRED)
find_package(simdjson REQUIRED)
find_file(TROUPE_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, which is built into the dashboard")
find_path(TROUPE_RAPIDJSON_INCLUDE rapidjson/reader.h REQUIRED)
find_path(TROUPE_PROTOZERO_INCLUDE protozero/pbf_reader.hpp REQUIRED)

# For libraries that ship no CMake package.
function(troupe_import target header library)
  find_path(TROUPE_${library}_INCLUDE ${header} REQUIRED)
  find_library(TROUPE_${library}_LIBRARY ${library} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${TROUPE_${library}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${TROUPE_${library}_INCLUDE})
endfunction()

troupe_import(CAF::core caf/all.hpp caf_core)
troupe_import(CAF::io caf/io/all.hpp caf_io)
troupe_import(ISAL::isal isa-l/crc.h isal)
troupe_import(xxHash::xxhash xxhash.h xxhash)
troupe_import(Zstd::zstd zstd.h zstd)
