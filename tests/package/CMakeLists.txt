# Every public header compiles alone, as C11 and as C++.
include(CheckLanguage)
check_language(CXX)
set(extensions c)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  list(APPEND extensions cpp)
else()
  unset(CMAKE_CXX_COMPILER CACHE) # so that one installed later is found
endif()

set(plugin_include ${PROJECT_SOURCE_DIR}/plugin-api/include)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${plugin_include} ${plugin_include}/*.h)
set(host_include ${PROJECT_SOURCE_DIR}/host/include)
file(GLOB_RECURSE host_headers CONFIGURE_DEPENDS RELATIVE ${host_include} ${host_include}/*.h)
list(APPEND headers ${host_headers})
list(JOIN headers ">\n#include <" together)

add_library(test-headers OBJECT)
foreach(extension ${extensions})
  foreach(header ${headers} together)
    string(MAKE_C_IDENTIFIER ${header} name)
    if(name STREQUAL "together")
      set(header "${together}")
    endif()
    file(CONFIGURE OUTPUT ${name}.${extension} CONTENT "#include <${header}>\n")
    target_sources(test-headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.${extension})
  endforeach()
endforeach()
set_target_properties(test-headers PROPERTIES
  C_STANDARD 11 C_EXTENSIONS OFF CXX_STANDARD 11 CXX_EXTENSIONS OFF)
target_compile_options(test-headers PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Werror)
target_include_directories(test-headers PRIVATE ${plugin_include} ${host_include})

# Programs built without a sanitizer cannot load a library built with one.
if(NOT FALLWAY_SANITIZE)
  fallway_command_test(package-installed installed.sh LABELS package
                       ENVIRONMENT LIBDIR=${CMAKE_INSTALL_LIBDIR})
  fallway_command_test(package-embedded embedded.sh LABELS package)
endif()
