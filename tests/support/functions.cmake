# Registering tests. Every function that does so also takes:
#   PER_BACKEND         one test for each bundled backend, named NAME.BACKEND
#   BACKENDS a b        the same for these only
#   LABELS ...          "threads" also runs it under ThreadSanitizer
#   ENVIRONMENT X=Y...  added to the usual
#   TIMEOUT seconds     but for a unit test
# A test that exits with 77 is skipped.

foreach(outside cases clients)
  string(TOUPPER FALLWAY_${outside} variable)
  cmake_path(SET beside NORMALIZE ${PROJECT_SOURCE_DIR}/../shared/${outside})
  if(DEFINED ENV{${variable}})
    set(beside $ENV{${variable}})
  elseif(NOT IS_DIRECTORY ${beside})
    set(beside "")
  endif()
  set(${variable} "${beside}" CACHE PATH "The outside ${outside}; their tests skip without it")
endforeach()
set(FALLWAY_REQUIRED_BACKENDS "" CACHE STRING
    "Backends, between commas, whose tests fail rather than skip")
set(FALLWAY_TEST_CACHE ${PROJECT_BINARY_DIR}/cache CACHE PATH "Where tests keep compiled kernels")

set(FALLWAY_TEST_BACKENDS reference cpu-avx2 opencl cuda)
string(REGEX REPLACE "[; ,]+" "," required "${FALLWAY_REQUIRED_BACKENDS}")
set(FALLWAY_TEST_ENVIRONMENT
  FALLWAY_CASES=${FALLWAY_CASES}
  FALLWAY_CLIENTS=${FALLWAY_CLIENTS}
  FALLWAY_REQUIRED_BACKENDS=${required}
  FALLWAY_CONFIG=${CMAKE_CURRENT_LIST_DIR}/fallway.ini
  FALLWAY_BACKENDS=
  FALLWAY_SOURCE_DIR=${PROJECT_SOURCE_DIR}
  FALLWAY_BUILD_DIR=${PROJECT_BINARY_DIR}
  FALLWAY_SANITIZE=${FALLWAY_SANITIZE}
  XDG_CACHE_HOME=${FALLWAY_TEST_CACHE}
  # PoCL would compile each kernel again for each shape of launch.
  POCL_WORK_GROUP_SPECIALIZATION=0
  # GCC 12's sanitizers take a plugin's thread-local block for an old glibc's if it happens to start
  # 16 bytes into a page, and crash on the bounds that they then read.
  ASAN_OPTIONS=intercept_tls_get_addr=0
  TSAN_OPTIONS=intercept_tls_get_addr=0
  LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_LIST_DIR}/leaks.supp:print_suppressions=0
  UBSAN_OPTIONS=print_stacktrace=1)

# What the tests labelled "threads" need built.
add_custom_target(fallway-thread-tests)
add_dependencies(fallway-thread-tests fallway-product)

# fallway_add_test(NAME COMMAND ...): any command. In it, <BACKEND> stands for the backend.
function(fallway_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg PER_BACKEND TIMEOUT "COMMAND;BACKENDS;LABELS;ENVIRONMENT")
  if(arg_PER_BACKEND)
    set(arg_BACKENDS ${FALLWAY_TEST_BACKENDS})
  endif()
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 600)
  endif()
  list(TRANSFORM arg_BACKENDS PREPEND . OUTPUT_VARIABLE suffixes)
  if(NOT suffixes)
    set(suffixes .)
  endif()
  foreach(suffix ${suffixes})
    string(SUBSTRING ${suffix} 1 -1 backend)
    string(REGEX REPLACE "\\.$" "" test ${name}${suffix})
    string(REPLACE <BACKEND> "${backend}" command "${arg_COMMAND}")
    string(REPLACE <BACKEND> "${backend}" environment "${arg_ENVIRONMENT}")
    set(labels ${arg_LABELS} ${backend})
    add_test(NAME ${test} COMMAND ${command})
    set_tests_properties(${test} PROPERTIES
      SKIP_RETURN_CODE 77
      TIMEOUT ${arg_TIMEOUT}
      LABELS "${labels}"
      ENVIRONMENT "${FALLWAY_TEST_ENVIRONMENT};${environment}"
      ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${FALLWAY_BIN_DIR})
    # Two at once would both compile the kernels that neither finds in the cache.
    if(backend STREQUAL opencl)
      set_tests_properties(${test} PROPERTIES RESOURCE_LOCK opencl)
    endif()
  endforeach()
endfunction()

# fallway_test_program(NAME SOURCES ... [INTERNAL] [LIBRARIES ...]): builds bin/test-NAME. INTERNAL
# links the library's insides in place of the library.
function(fallway_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg INTERNAL "" "SOURCES;LIBRARIES")
  add_executable(test-${name} ${arg_SOURCES})
  fallway_target(test-${name})
  target_link_libraries(test-${name} PRIVATE fallway-test-support ${arg_LIBRARIES})
  if(arg_INTERNAL)
    target_link_libraries(test-${name} PRIVATE fallway-core)
  else()
    target_link_libraries(test-${name} PRIVATE fallway)
  endif()
endfunction()

# fallway_unit_test(NAME SOURCES ... [INTERNAL] [LIBRARIES ...]): a cmocka program; see support.h.
function(fallway_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "INTERNAL;PER_BACKEND" ""
                        "SOURCES;LIBRARIES;BACKENDS;LABELS;ENVIRONMENT")
  set(internal "")
  if(arg_INTERNAL)
    set(internal INTERNAL)
  endif()
  fallway_test_program(${name} ${internal} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES})
  if(threads IN_LIST arg_LABELS)
    add_dependencies(fallway-thread-tests test-${name})
  endif()
  set(command $<TARGET_FILE:test-${name}>)
  if(arg_PER_BACKEND)
    set(arg_BACKENDS ${FALLWAY_TEST_BACKENDS})
  endif()
  if(arg_BACKENDS)
    list(APPEND command --backend <BACKEND>)
  endif()
  fallway_add_test(${name} COMMAND ${command} BACKENDS ${arg_BACKENDS} LABELS ${arg_LABELS}
                   ENVIRONMENT ${arg_ENVIRONMENT})
endfunction()

# fallway_command_test(NAME SCRIPT): a bash script; see command.sh.
function(fallway_command_test name script)
  fallway_add_test(${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN}
                   ENVIRONMENT FALLWAY_BACKENDS=<BACKEND>)
endfunction()

# fallway_manifest_test(KIND): the rows of that kind in the outside cases' files/manifest.tsv.
function(fallway_manifest_test kind)
  fallway_add_test(files-${kind}
                   COMMAND bash ${PROJECT_SOURCE_DIR}/tests/files/manifest_test.sh ${kind})
endfunction()

# fallway_fuzz_target(NAME SOURCES ... [LIBRARIES ...]): bin/fuzz-NAME under FALLWAY_FUZZ, with the
# library's insides. Otherwise it is only compiled, so that it does not rot.
function(fallway_fuzz_target name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  if(FALLWAY_FUZZ)
    add_executable(fuzz-${name} ${arg_SOURCES})
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT ${arg_SOURCES})
  endif()
  fallway_target(fuzz-${name})
  target_include_directories(fuzz-${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fuzz-${name} PRIVATE fallway-core fallway-conformance ${arg_LIBRARIES})
endfunction()

# fallway_release_application(RELEASE): application.c, built on the headers in include/ and linked to
# today's library by its file, since the target would bring today's headers with it.
function(fallway_release_application release)
  add_executable(test-${release}-application application.c)
  fallway_target(test-${release}-application)
  target_include_directories(test-${release}-application PRIVATE include)
  target_link_libraries(test-${release}-application PRIVATE $<TARGET_LINKER_FILE:fallway>)
  add_dependencies(test-${release}-application fallway)
  set_target_properties(test-${release}-application PROPERTIES BUILD_RPATH ${FALLWAY_LIB_DIR})
endfunction()
