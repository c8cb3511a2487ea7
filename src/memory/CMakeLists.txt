tilewright_module(memory USES core search)
