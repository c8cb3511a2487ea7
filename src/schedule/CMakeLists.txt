tilewright_module(schedule USES core model search mapper memory)
