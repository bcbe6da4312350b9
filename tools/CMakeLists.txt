# Programs for hotloop's developers; none is installed.

add_executable(column_reference column_reference.c)
target_link_libraries(column_reference PRIVATE views)
hotloop_sanitize(column_reference)

set(update_docs ${CMAKE_COMMAND} -DGENERATOR=$<TARGET_FILE:column_reference>
                -DPAGE=${PROJECT_SOURCE_DIR}/docs/tables.md)
set(script ${PROJECT_SOURCE_DIR}/cmake/UpdatePage.cmake)
add_custom_target(docs COMMAND ${update_docs} -P ${script} DEPENDS column_reference VERBATIM)
add_test(NAME docs_are_current COMMAND ${update_docs} -DCHECK=ON -P ${script})
