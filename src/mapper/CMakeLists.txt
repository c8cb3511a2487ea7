tilewright_module(mapper USES core model search)
target_compile_options(tilewright_mapper PRIVATE $<$<CONFIG:Release>:-ftree-vectorize> -fno-math-errno -fno-trapping-math)
