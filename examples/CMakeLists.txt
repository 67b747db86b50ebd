add_executable(learner learner.cpp)
datafs_configure(learner)
target_compile_definitions(learner PRIVATE WITH_MOUNT=$<BOOL:${DATAFS_WITH_FUSE}>)
target_link_libraries(learner PRIVATE datafs::datafs $<TARGET_NAME_IF_EXISTS:datafs::fuse>)

add_custom_target(example DEPENDS learner datafs_program)
