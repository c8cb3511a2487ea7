tilewright_module(mapper USES core model threads)
target_compile_options(tilewright_mapper PRIVATE $<$<CONFIG:Release>:-ftree-vectorize> -fno-math-errno -fno-trapping-math)
