tilewright_module(io_native LIGHT USES core io_base io_costs)
