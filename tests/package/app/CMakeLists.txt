# An application that takes Fallway from a git repository if it is given one, or else as installed.
cmake_minimum_required(VERSION 3.22)
project(App LANGUAGES C)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(Fallway GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(Fallway)
else()
  find_package(Fallway REQUIRED)
endif()

add_executable(app app.c)
target_link_libraries(app PRIVATE Fallway::fallway)

add_executable(app-static app.c clash.c)
target_link_libraries(app-static PRIVATE Fallway::static)
