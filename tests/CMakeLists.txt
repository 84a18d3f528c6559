pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
include(support/functions.cmake)

add_library(fallway-test-support STATIC support/support.c support/files.c)
fallway_target(fallway-test-support)
target_include_directories(fallway-test-support PUBLIC .)
target_link_libraries(fallway-test-support PUBLIC
  fallway-conformance fallway-options PkgConfig::cmocka PkgConfig::zlib Threads::Threads)

# Lets an INTERNAL test move the library's clock; see support/clock.h.
add_library(fallway-test-clock STATIC support/clock.c)
fallway_target(fallway-test-clock)
target_include_directories(fallway-test-clock PUBLIC .)
target_link_libraries(fallway-test-clock PUBLIC fallway-os)
target_link_options(fallway-test-clock INTERFACE LINKER:--wrap=clock_now)

add_library(fallway-test-refusals OBJECT support/refusals.c)
fallway_target(fallway-test-refusals)
target_include_directories(fallway-test-refusals PUBLIC .)
foreach(function malloc calloc realloc reallocarray aligned_alloc strdup vasprintf memfd_create
                 socketpair mmap pthread_create)
  target_link_options(fallway-test-refusals INTERFACE LINKER:--wrap=${function})
endforeach()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
