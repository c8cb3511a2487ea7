tilewright_module(calibrate LIGHT USES core model LIBRARIES ${TILEWRIGHT_CMINPACK})
target_include_directories(tilewright_calibrate SYSTEM PRIVATE ${TILEWRIGHT_CMINPACK_INCLUDE})
