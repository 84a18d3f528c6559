# An archive, so that a program takes only what it uses, and a test can put its own in place of it.
fallway_sources(sources os)
add_library(fallway-os STATIC ${sources})
fallway_target(fallway-os)
target_include_directories(fallway-os PUBLIC .)
target_link_libraries(fallway-os PUBLIC Threads::Threads)

add_library(fallway-core-needs INTERFACE)
target_include_directories(fallway-core-needs INTERFACE . include)
target_link_libraries(fallway-core-needs INTERFACE
  fallway-os Fallway::plugin-api ${CMAKE_DL_LIBS} m
  PkgConfig::inih PkgConfig::libdeflate PkgConfig::zlib PkgConfig::jansson PkgConfig::utf8proc
  PkgConfig::xxhash PkgConfig::isal PkgConfig::zstd PkgConfig::lz4 PkgConfig::snappy PkgConfig::lzma
  BZip2::BZip2)

# The library's insides are an object library, so that the worker and unit tests can reach them.
fallway_sources(sources base config cache memory backend dispatch io io/decoders
                        ops/replace ops/tiles ops/align
                        ops/tokenize ops/tokenize/formats ops/tokenize/text
                        pipelines/reader pipelines/corpus pipelines/rewrite pipelines/search engine)
add_library(fallway-core OBJECT ${sources})
fallway_target(fallway-core)
target_link_libraries(fallway-core PUBLIC fallway-core-needs)

add_library(fallway SHARED)
add_library(Fallway::fallway ALIAS fallway)
fallway_target(fallway)
set_target_properties(fallway PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(fallway PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# A small call passes through many short functions in many files, so a release is optimised as a
# whole. It is compiled apart for that, since tests that replace a function need plain objects.
include(CheckIPOSupported)
check_ipo_supported(RESULT has_ipo LANGUAGES C)
if(has_ipo AND CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT FALLWAY_SANITIZE)
  target_sources(fallway PRIVATE ${sources})
  target_link_libraries(fallway PRIVATE fallway-core-needs)
  set_target_properties(fallway PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  # GCC would zero each small struct with `rep stos`, whose start-up is a tenth of a small call.
  if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(fallway PRIVATE
      -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign)
  endif()
else()
  target_link_libraries(fallway PRIVATE fallway-core)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/static_library.cmake)

add_subdirectory(programs/worker)
add_subdirectory(programs/conformance)
add_subdirectory(programs/cli)
add_subdirectory(programs/cuda-replace)
