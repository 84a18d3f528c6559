cmake_minimum_required(VERSION 3.22)

file(STRINGS host/include/fallway.h version_lines REGEX "^#define FWY_VERSION_")
string(REGEX REPLACE ".*MAJOR ([0-9]+).*MINOR ([0-9]+).*PATCH ([0-9]+)" "\\1.\\2.\\3" version
       "${version_lines}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS host/include/fallway.h)
project(Fallway VERSION ${version} LANGUAGES C
        DESCRIPTION "Replace, tokenize, decompress and align on GPU or CPU, with fallback")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

option(FALLWAY_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FALLWAY_BENCH "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FALLWAY_WERROR "Treat warnings as errors" OFF)
option(FALLWAY_FUZZ "Build the libFuzzer targets (needs Clang and FALLWAY_SANITIZE)" OFF)
set(FALLWAY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/targets.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(inih REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
add_subdirectory(plugin-api)
add_subdirectory(host)
add_subdirectory(plugins)

# The library is no use without what it loads and starts.
add_custom_target(fallway-product DEPENDS fallway-cli fallway-cuda-replace)
foreach(part worker reference cpu-avx2 opencl cuda)
  if(TARGET fallway-${part})
    add_dependencies(fallway-product fallway-${part})
    if(NOT PROJECT_IS_TOP_LEVEL)
      add_dependencies(fallway fallway-${part})
    endif()
  endif()
endforeach()

include(cmake/install.cmake)
if(SKBUILD)
  add_subdirectory(python)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()

if(FALLWAY_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
if(FALLWAY_BENCH)
  add_subdirectory(bench)
endif()
