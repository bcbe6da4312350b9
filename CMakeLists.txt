cmake_minimum_required(VERSION 3.18)
project(hotloop VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "A profiler for MPI + OpenMP programs and for large builds")

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(HOST_ARCHITECTURE x86)
else()
  message(FATAL_ERROR "hotloop runs on x86-64 Linux only; "
                      "this is ${CMAKE_SYSTEM_PROCESSOR} ${CMAKE_SYSTEM_NAME}")
endif()

option(HOTLOOP_TESTS "Build the unit tests and the benchmarks' programs; needs cmocka" OFF)
option(HOTLOOP_FUZZ "Build the fuzz targets, with sanitizers; needs clang" OFF)
option(HOTLOOP_WERROR "Treat warnings as errors" OFF)
set(HOTLOOP_SANITIZE "" CACHE STRING "Sanitizers for all but the agent, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_compile_definitions(_GNU_SOURCE HOTLOOP_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
                    -Wno-format-nonliteral -Wno-missing-field-initializers
                    $<$<BOOL:${HOTLOOP_WERROR}>:-Werror>)
include_directories(src ${PROJECT_BINARY_DIR}/native)
if(HOTLOOP_FUZZ)
  set(HOTLOOP_SANITIZE address,undefined,fuzzer-no-link)
endif()

# In the order in which data flows. A layer includes only layers above it.
hotloop_layer(arch)
hotloop_layer(format arch)
hotloop_layer(unwind format)
add_subdirectory(src/agent)
hotloop_layer(base PkgConfig::GLIB)
hotloop_layer(migrate base format PkgConfig::JANSSON PkgConfig::SQLITE)
hotloop_layer(machine base PkgConfig::HWLOC)
hotloop_layer(binary base unwind PkgConfig::ELFUTILS ${DEFLATE_LIBRARY} ${CMAKE_DL_LIBS} ${ZYDIS_LIBRARY} ${IBERTY_LIBRARY})
hotloop_layer(count format migrate binary)
hotloop_layer(record base format migrate machine binary count PkgConfig::JANSSON)
hotloop_layer(profile base format migrate PkgConfig::SQLITE)
hotloop_layer(analyze format machine binary record profile)
hotloop_layer(model format profile m)
hotloop_layer(tables model)
add_subdirectory(src/render)
add_subdirectory(src/cli)

if(HOTLOOP_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(HOTLOOP_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(bench)
endif()
add_subdirectory(tools)
add_subdirectory(packaging)
