tilewright_module(io_schedule LIGHT USES core model schedule io_base io_native)
