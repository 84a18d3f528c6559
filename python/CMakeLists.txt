# What a wheel holds besides the runtime: the public header, as cffi's tables.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/host/include/*.h)
add_custom_command(OUTPUT declarations.py
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/declare.py
          ${PROJECT_SOURCE_DIR}/host/include/fallway.h declarations.py
  DEPENDS declare.py ${headers})
add_custom_target(fallway-declarations DEPENDS declarations.py)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/declarations.py DESTINATION . COMPONENT runtime)

# A wheel cannot hold links, so the library's file has its soname.
set_target_properties(fallway PROPERTIES VERSION 1)
