# Programs that write what the code knows of itself: the references in docs/, the man page and the shells'
# completion. They run at build time, and none is installed.

add_executable(column_reference column_reference.c)
target_link_libraries(column_reference PRIVATE tables)
hotloop_sanitize(column_reference)

add_executable(command_reference command_reference.c manual.c completion.c)
target_link_libraries(command_reference PRIVATE commands)
hotloop_sanitize(command_reference)

# ---- The pages of docs/, which are kept in the repository ----

add_custom_target(docs)

# The end of PAGE is what the program GENERATOR prints, given the remaining arguments.
function(hotloop_generate_page page generator)
  set(update ${CMAKE_COMMAND} -DGENERATOR=$<TARGET_FILE:${generator}> -DARGUMENTS=${ARGN}
             -DPAGE=${PROJECT_SOURCE_DIR}/docs/${page}.md)
  set(script ${PROJECT_SOURCE_DIR}/cmake/UpdatePage.cmake)
  add_custom_target(docs-${page} COMMAND ${update} -P ${script} DEPENDS ${generator} VERBATIM)
  add_dependencies(docs docs-${page})
  add_test(NAME docs_${page}_are_current COMMAND ${update} -DCHECK=ON -P ${script})
endfunction()

hotloop_generate_page(tables column_reference)
hotloop_generate_page(commands command_reference markdown)

# ---- What is installed ----

# Makes FILE of what command_reference prints in FORMAT, and then of the file TAIL. Installs it in DESTINATION.
function(hotloop_generate_file file format tail destination)
  add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${file}
    COMMAND command_reference ${format} > ${file}
    COMMAND ${CMAKE_COMMAND} -E cat ${CMAKE_CURRENT_SOURCE_DIR}/${tail} >> ${file}
    DEPENDS command_reference ${tail} VERBATIM)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${destination})
endfunction()

hotloop_generate_file(hotloop.1 man manual.man ${CMAKE_INSTALL_MANDIR}/man1)
hotloop_generate_file(hotloop bash completion.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
hotloop_generate_file(_hotloop zsh completion.zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
add_custom_target(manual ALL DEPENDS hotloop.1 ${CMAKE_CURRENT_BINARY_DIR}/hotloop _hotloop)
