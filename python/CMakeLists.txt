# What a wheel holds besides the runtime: the public header, as cffi's tables, and one
# extension module.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/host/include/*.h)
add_custom_command(OUTPUT declarations.py
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/declare.py
          ${PROJECT_SOURCE_DIR}/host/include/fallway.h declarations.py
  DEPENDS declare.py ${headers})
add_custom_target(fallway-declarations DEPENDS declarations.py)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/declarations.py DESTINATION . COMPONENT runtime)

Python_add_library(fallway-encoding MODULE encoding.c)
target_link_libraries(fallway-encoding PRIVATE fallway)
set_target_properties(fallway-encoding PROPERTIES
  OUTPUT_NAME encoding SUFFIX .${SKBUILD_SOABI}.so INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
if(SKBUILD_SOABI STREQUAL abi3)
  target_compile_definitions(fallway-encoding PRIVATE Py_LIMITED_API=0x030a0000)
endif()
install(TARGETS fallway-encoding LIBRARY DESTINATION . COMPONENT runtime)
add_dependencies(fallway-product fallway-encoding)

# A wheel cannot hold links, so the library's file has its soname.
set_target_properties(fallway PROPERTIES VERSION 1)
