tilewright_module(io_interstellar LIGHT USES core io_base)
