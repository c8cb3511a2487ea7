tilewright_module(io_timeloop LIGHT USES core model io_base io_costs io_native)
