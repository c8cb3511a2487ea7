tilewright_module(mapper USES core model search)

# The search's inner loops run through the prices in model/link. A precompiled header is shared with
# modules that lack these flags, and Clang refuses the mix.
if(NOT TILEWRIGHT_PRECOMPILE)
  foreach(module model mapper)
    target_compile_options(tilewright_${module} PRIVATE
      $<$<CONFIG:Release>:-ftree-vectorize> -fno-math-errno -fno-trapping-math)
  endforeach()
endif()
