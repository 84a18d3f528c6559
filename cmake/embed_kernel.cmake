# Run as a script: turns the kernel text SOURCE into the C file OUTPUT, which defines
# gpu_source_NAME. Quoted includes are expanded, from beside the including file or from the folders
# of SEARCH, and #line marks keep the compiler's messages pointing at the real files.
cmake_minimum_required(VERSION 3.22)

function(expand file ancestors result)
  set_property(GLOBAL APPEND PROPERTY files_read ${file})
  file(READ ${file} rest)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file FILENAME label)
  set(text "#line 1 \"${label}\"")
  set(rest "\n${rest}")
  set(line 0)
  while(rest MATCHES "\n[ \t]*#[ \t]*include[ \t]*\"([^\"\n]+)\"[^\n]*")
    set(directive "${CMAKE_MATCH_0}")
    set(name "${CMAKE_MATCH_1}")
    string(FIND "${rest}" "${directive}" start)
    string(LENGTH "${directive}" length)
    math(EXPR end "${start} + ${length}")
    string(SUBSTRING "${rest}" 0 ${start} before)
    string(SUBSTRING "${rest}" ${end} -1 rest)
    string(REGEX REPLACE "[^\n]" "" newlines "${before}")
    string(LENGTH "${newlines}" lines)
    math(EXPR line "${line} + ${lines} + 1")
    math(EXPR next_line "${line} + 1")

    unset(found)
    foreach(place ${folder} ${SEARCH})
      if(NOT found AND EXISTS ${place}/${name})
        file(REAL_PATH ${place}/${name} found)
      endif()
    endforeach()
    if(NOT found)
      message(FATAL_ERROR "${file}:${line}: cannot find ${name}")
    elseif(found IN_LIST ancestors)
      message(FATAL_ERROR "${file}:${line}: ${name} includes itself")
    endif()
    expand(${found} "${ancestors};${found}" included)
    string(APPEND text "${before}\n${included}\n#line ${next_line} \"${label}\"")
  endwhile()
  set(${result} "${text}${rest}" PARENT_SCOPE)
endfunction()

expand(${SOURCE} ${SOURCE} text)
string(HEX "${text}" digits)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${digits}")

cmake_path(GET SOURCE STEM name)
if(SOURCE MATCHES "\\.cu$")
  set(is_cuda_only true)
else()
  set(is_cuda_only false)
endif()
file(WRITE ${OUTPUT} "#include \"gpu/gpu.h\"

static const char text[] = {${bytes} 0};

const gpu_source gpu_source_${name} = {\"${name}\", text, ${is_cuda_only}};
")

get_property(files_read GLOBAL PROPERTY files_read)
list(TRANSFORM files_read REPLACE " " "\\\\ ")
list(JOIN files_read " " dependencies)
string(REPLACE " " "\\ " target "${OUTPUT}")
file(WRITE ${OUTPUT}.d "${target}: ${dependencies}\n")
