# Builds TARGET with the sanitizers that HOTLOOP_SANITIZE names.
function(hotloop_sanitize target)
  if(HOTLOOP_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${HOTLOOP_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${HOTLOOP_SANITIZE})
  endif()
endfunction()

# Makes a static library of src/NAME, which links the remaining arguments.
function(hotloop_layer name)
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
  hotloop_sanitize(${name})

  # EMBED_TEXT is an .incbin, which the compiler's dependency files do not list.
  file(GLOB_RECURSE embedded CONFIGURE_DEPENDS ${folder}/*.sql)
  set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS "${embedded}")
  target_compile_definitions(${name} PRIVATE SOURCE_ROOT="${PROJECT_SOURCE_DIR}/src")
endfunction()
