add_library(fallway-bench-support STATIC support/bench.c support/data.c)
fallway_target(fallway-bench-support)
target_include_directories(fallway-bench-support PUBLIC .)
target_link_libraries(fallway-bench-support PUBLIC
  fallway-conformance fallway-options fallway PkgConfig::zlib Threads::Threads ${CMAKE_DL_LIBS})

# fallway_benchmark(NAME SOURCE...): builds bin/bench-NAME; see support/bench.h.
function(fallway_benchmark name)
  add_executable(bench-${name} ${ARGN})
  fallway_target(bench-${name})
  target_link_libraries(bench-${name} PRIVATE fallway-bench-support)
endfunction()

# fallway_benchmark_peer(NAME PEER HEADER LIBRARY): if the peer is installed, or lies under
# CMAKE_PREFIX_PATH, links bench-NAME with it and defines HAVE_<PEER>.
function(fallway_benchmark_peer name peer header library)
  find_path(${peer}_INCLUDE_DIR ${header})
  find_library(${peer}_LIBRARY ${library})
  if(${peer}_INCLUDE_DIR AND ${peer}_LIBRARY)
    string(TOUPPER HAVE_${peer} macro)
    target_compile_definitions(bench-${name} PRIVATE ${macro})
    target_include_directories(bench-${name} SYSTEM PRIVATE ${${peer}_INCLUDE_DIR})
    target_link_libraries(bench-${name} PRIVATE ${${peer}_LIBRARY})
  endif()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
