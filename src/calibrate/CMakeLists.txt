tilewright_module(calibrate LIGHT USES core model
  LIBRARIES $<IF:${for_static},${TILEWRIGHT_MINPACK_ARCHIVE},${TILEWRIGHT_CMINPACK}>)
target_include_directories(tilewright_calibrate SYSTEM PRIVATE ${TILEWRIGHT_CMINPACK_INCLUDE})
