# The hotloop program.

# It looks for its agent relative to itself, so that an installed tree works under any prefix.
file(RELATIVE_PATH agent_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/hotloop)
target_compile_definitions(record PRIVATE HOTLOOP_AGENT_FOLDER="${agent_folder}")

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(hotloop ${sources})
target_link_libraries(hotloop PRIVATE analyze render)
add_dependencies(hotloop hotloop-agent)
set_target_properties(hotloop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
hotloop_sanitize(hotloop)
install(TARGETS hotloop)
